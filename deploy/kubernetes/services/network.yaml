# The services call each other, and look each other up.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: peers}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress: [{from: [{podSelector: {}}], ports: [{port: 50051}]}]
  egress:
    - {to: [{podSelector: {}}], ports: [{port: 50051}]}
    - to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}}]
      ports: [{port: 53, protocol: UDP}, {port: 53}]
---
# Only the gateway takes calls from elsewhere.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: clients}
spec:
  podSelector: {matchLabels: {app: gateway}}
  policyTypes: [Ingress]
  ingress: [{ports: [{port: 8040}, {port: 50051}]}]
---
# Metrics are read from, and traces sent to, namespaces labelled isaes/monitoring=true.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: monitoring}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{namespaceSelector: {matchLabels: {isaes/monitoring: "true"}}}]
      ports: [{port: 9090}]
  egress:
    - to: [{namespaceSelector: {matchLabels: {isaes/monitoring: "true"}}}]
      ports: [{port: 4317}, {port: 4318}]
---
# PostgreSQL, NATS, S3, models and literature. Their addresses are yours: narrow this in your overlay.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: outward}
spec:
  podSelector: {matchExpressions: [{key: app, operator: NotIn, values: [gateway]}]}
  policyTypes: [Egress]
  egress: [{ports: [{port: 5432}, {port: 4222}, {port: 443}, {port: 8333}, {port: 9000}]}]
---
# The executor starts workers.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: kubernetes-api}
spec:
  podSelector: {matchLabels: {app: executor}}
  policyTypes: [Egress]
  egress: [{ports: [{port: 443}, {port: 6443}]}]
