apiVersion: apps/v1
kind: Deployment
metadata: {name: presentation}
spec:
  selector: {matchLabels: {app: presentation}}
  template:
    metadata: {labels: {app: presentation}}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: isaes
          args: [service, presentation]
          envFrom:
            - configMapRef: {name: isaes}
            - secretRef: {name: isaes-actor}
            - secretRef: {name: isaes-stores}
          resources: {requests: {cpu: 500m, memory: 512Mi}, limits: {memory: 2Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: presentation}
spec:
  selector: {app: presentation}
  clusterIP: None
  ports: [{name: grpc, port: 50051}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: presentation}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: presentation}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: presentation}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: presentation}
  minReplicas: 2
  maxReplicas: 8
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]
