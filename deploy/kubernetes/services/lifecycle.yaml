apiVersion: apps/v1
kind: Deployment
metadata: {name: lifecycle}
spec:
  selector: {matchLabels: {app: lifecycle}}
  template:
    metadata: {labels: {app: lifecycle}}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: isaes
          args: [service, lifecycle]
          envFrom:
            - configMapRef: {name: isaes}
            - secretRef: {name: isaes-actor}
            - secretRef: {name: isaes-stores}
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: lifecycle}
spec:
  selector: {app: lifecycle}
  clusterIP: None
  ports: [{name: grpc, port: 50051}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: lifecycle}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: lifecycle}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: lifecycle}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: lifecycle}
  minReplicas: 1
  maxReplicas: 2
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]
