apiVersion: apps/v1
kind: Deployment
metadata: {name: policy}
spec:
  selector: {matchLabels: {app: policy}}
  template:
    metadata: {labels: {app: policy}}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: isaes
          args: [service, policy]
          envFrom:
            - configMapRef: {name: isaes}
            - secretRef: {name: isaes-actor}
            - secretRef: {name: isaes-stores}
            - secretRef: {name: isaes-keys}
          resources: {requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 1Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: policy}
spec:
  selector: {app: policy}
  clusterIP: None
  ports: [{name: grpc, port: 50051}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: policy}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: policy}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: policy}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: policy}
  minReplicas: 2
  maxReplicas: 4
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]
