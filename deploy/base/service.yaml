# It selects both tracks, so each gets connections in proportion to its ready pods.
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  selector: {app: gateway}
  ports:
    - {name: http, port: 80, targetPort: http}
