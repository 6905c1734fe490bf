apiVersion: apps/v1
kind: Deployment
metadata: {name: investigation}
spec:
  selector: {matchLabels: {app: investigation}}
  template:
    metadata: {labels: {app: investigation}}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: isaes
          args: [service, investigation]
          envFrom:
            - configMapRef: {name: isaes}
            - secretRef: {name: isaes-actor}
            - secretRef: {name: isaes-stores}
            - secretRef: {name: isaes-keys}
          resources: {requests: {cpu: 500m, memory: 512Mi}, limits: {memory: 2Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: investigation}
spec:
  selector: {app: investigation}
  clusterIP: None
  ports: [{name: grpc, port: 50051}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: investigation}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: investigation}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: investigation}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: investigation}
  minReplicas: 2
  maxReplicas: 16
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]
