apiVersion: apps/v1
kind: Deployment
metadata: {name: executor}
spec:
  selector: {matchLabels: {app: executor}}
  template:
    metadata: {labels: {app: executor}}
    spec:
      serviceAccountName: executor
      containers:
        - name: isaes
          args: [service, executor]
          envFrom:
            - configMapRef: {name: isaes}
            - secretRef: {name: isaes-actor}
            - secretRef: {name: isaes-stores}
          resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 4Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: executor}
spec:
  selector: {app: executor}
  clusterIP: None
  ports: [{name: grpc, port: 50051}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: executor}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: executor}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: executor}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: executor}
  minReplicas: 2
  maxReplicas: 8
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]
