apiVersion: apps/v1
kind: Deployment
metadata: {name: every-deployment}
spec:
  template:
    metadata:
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9090"}
    spec:
      # Longer than the wait for a model's reply, so that stopping loses none that was paid for.
      terminationGracePeriodSeconds: 660
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {}
          matchLabelKeys: [app]
      containers:
        - name: isaes
          ports: [{name: grpc, containerPort: 50051}, {name: monitor, containerPort: 9090}]
          startupProbe: {httpGet: {path: /healthz, port: monitor}, periodSeconds: 5, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: monitor}, timeoutSeconds: 10, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: monitor}, timeoutSeconds: 5}
