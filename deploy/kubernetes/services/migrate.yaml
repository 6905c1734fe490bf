apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  # A Job cannot be changed, so it makes way for the next release's.
  ttlSecondsAfterFinished: 60
  template:
    metadata: {labels: {app: migrate}}
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      containers:
        - name: isaes
          args: [migrate]
          envFrom:
            - configMapRef: {name: isaes}
            - secretRef: {name: isaes-stores}
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
