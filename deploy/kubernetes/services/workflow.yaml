apiVersion: apps/v1
kind: Deployment
metadata: {name: workflow}
spec:
  selector: {matchLabels: {app: workflow}}
  template:
    metadata: {labels: {app: workflow}}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: isaes
          args: [service, workflow]
          envFrom:
            - configMapRef: {name: isaes}
            - secretRef: {name: isaes-actor}
            - secretRef: {name: isaes-stores}
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: workflow}
spec:
  selector: {app: workflow}
  clusterIP: None
  ports: [{name: grpc, port: 50051}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: workflow}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: workflow}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: workflow}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: workflow}
  minReplicas: 2
  maxReplicas: 4
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]
