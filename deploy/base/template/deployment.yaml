apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
  labels: {app: gateway}
spec:
  selector:
    matchLabels: {app: gateway}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  template:
    metadata:
      labels: {app: gateway}
    spec:
      # More than the drain's delay and timeout in gateway.toml together.
      terminationGracePeriodSeconds: 45
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: gateway}
      containers:
        - name: gateway
          image: weft-gateway
          args: ["--listen=:8080", "--admin=:9090", /etc/gateway/gateway.toml]
          ports:
            - {name: http, containerPort: 8080}
            - {name: admin, containerPort: 9090}
          resources:
            requests: {cpu: "1", memory: 512Mi}
            # weft takes its number of processors from this limit. The dedicated group gets one of them.
            limits: {cpu: "3", memory: 512Mi}
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 10
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/gateway, readOnly: true}
      volumes:
        - name: config
          configMap: {name: gateway}
