apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../template]
nameSuffix: -stable
labels:
  - pairs: {track: stable}
    includeSelectors: true
