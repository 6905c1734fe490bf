apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: isaes
resources:
  - namespace.yaml
  - network.yaml
  - migrate.yaml
  - gateway.yaml
  - policy.yaml
  - workflow.yaml
  - investigation.yaml
  - literature.yaml
  - executor.yaml
  - presentation.yaml
  - lifecycle.yaml
patches:
  - {path: every-pod.yaml, target: {kind: Deployment|Job}}
  - {path: every-service.yaml, target: {kind: Deployment}}
configMapGenerator:
  - {name: isaes, envs: [settings.env]}
