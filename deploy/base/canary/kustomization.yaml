apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../template]
nameSuffix: -canary
labels:
  - pairs: {track: canary}
    includeSelectors: true
# It has pods only during rollout.sh.
replicas:
  - {name: gateway, count: 0}
