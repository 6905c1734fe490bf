# Keep nothing else here, least of all a Secret: the executor may start any Job in this namespace.
apiVersion: v1
kind: Namespace
metadata:
  name: isaes-workers
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny-all}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: workers}
spec:
  hard: {count/jobs.batch: "200", count/secrets: "0", persistentvolumeclaims: "0"}
