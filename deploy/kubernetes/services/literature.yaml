apiVersion: apps/v1
kind: Deployment
metadata: {name: literature}
spec:
  selector: {matchLabels: {app: literature}}
  template:
    metadata: {labels: {app: literature}}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: isaes
          args: [service, literature]
          envFrom:
            - configMapRef: {name: isaes}
            - secretRef: {name: isaes-actor}
            - secretRef: {name: isaes-stores}
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: literature}
spec:
  selector: {app: literature}
  clusterIP: None
  ports: [{name: grpc, port: 50051}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: literature}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: literature}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: literature}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: literature}
  minReplicas: 2
  maxReplicas: 4
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]
