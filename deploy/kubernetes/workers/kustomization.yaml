apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: isaes-workers
resources: [namespace.yaml, executor-role.yaml]
