apiVersion: apps/v1
kind: Deployment
metadata: {name: every-deployment-and-job}
spec:
  template:
    spec:
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: isaes
          image: isaes
          imagePullPolicy: IfNotPresent
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: scratch, mountPath: /scratch}]
      # Room for an upload, packed and unpacked, and the cache of blobs.
      volumes: [{name: scratch, emptyDir: {sizeLimit: 24Gi}}]
