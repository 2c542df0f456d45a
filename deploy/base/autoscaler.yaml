apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: gateway
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: gateway-stable}
  minReplicas: 3
  # Keep it a multiple of 20, to which rollout.sh rounds the number of pods up.
  maxReplicas: 40
  metrics:
    - type: Resource
      resource:
        name: cpu
        # Of the request.
        target: {type: Utilization, averageUtilization: 80}
