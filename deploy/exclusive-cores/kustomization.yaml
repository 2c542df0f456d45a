# Cores that no other pod runs on. The kubelet gives them to a pod whose requests equal its limits, in whole CPUs, if
# it runs with cpuManagerPolicy: static. Give such nodes the label below.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
patches:
  - target: {kind: Deployment, labelSelector: app=gateway}
    patch: |-
      - op: replace
        path: /spec/template/spec/containers/0/resources
        value:
          requests: {cpu: "4", memory: 512Mi}
          limits: {cpu: "4", memory: 512Mi}
      - op: add
        path: /spec/template/spec/nodeSelector
        value: {cpu-manager-policy: static}
  # The request is now all that a pod can get, so more is kept in hand.
  - target: {kind: HorizontalPodAutoscaler}
    patch: |-
      - {op: replace, path: /spec/metrics/0/resource/target/averageUtilization, value: 50}
