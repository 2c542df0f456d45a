apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: gateway
resources:
  - namespace.yaml
  - stable
  - canary
  - service.yaml
  - autoscaler.yaml
  - disruption-budget.yaml
  - redis.yaml
configMapGenerator:
  - name: gateway
    files: [gateway.toml]
images:
  - name: weft-gateway
    newTag: 0.1.0
