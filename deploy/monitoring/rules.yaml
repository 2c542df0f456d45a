groups:
  # rollout.sh decides on these. server="gateway" leaves out probes and scrapes. Without traffic the last two are NaN.
  - name: gateway-tracks
    rules:
      - record: track:gateway_requests:rate1m
        expr: sum by (namespace, track) (rate(weft_http_requests_total{job="gateway", server="gateway"}[1m]))
      - record: track:gateway_errors:ratio_rate1m
        expr: |
          (
            sum by (namespace, track) (rate(weft_http_requests_total{job="gateway", server="gateway", code=~"5.."}[1m]))
            or 0 * track:gateway_requests:rate1m
          ) / track:gateway_requests:rate1m
      - record: track:gateway_duration_seconds:p99_1m
        expr: |
          histogram_quantile(0.99, sum by (namespace, track, le) (
            rate(weft_http_request_duration_seconds_bucket{job="gateway", server="gateway"}[1m])))

  - name: gateway-alerts
    rules:
      - alert: GatewayDown
        expr: absent(up{job="gateway"} == 1)
        for: 2m
        labels: {severity: page}
        annotations: {summary: No gateway can be scraped.}
      - alert: GatewayErrors
        expr: track:gateway_errors:ratio_rate1m > 0.02
        for: 5m
        labels: {severity: page}
        annotations: {summary: "{{ $value | humanizePercentage }} of the {{ $labels.track }} pods' answers are 5xx."}
      - alert: GatewaySlow
        expr: track:gateway_duration_seconds:p99_1m > 1
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "The {{ $labels.track }} pods' p99 is over a second."}
      - alert: GatewayShedding
        expr: |
          sum by (namespace, admission, class) (
            rate(weft_admission_decisions_total{job="gateway", outcome=~"rejected|shed|full|too_late"}[1m])) > 0
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.class }} requests are being refused; add pods, or see if a back end is slow."}
      - alert: GatewayBackendEjected
        expr: avg by (namespace, balancer, backend) (weft_backend_ejected{job="gateway"}) >= 0.5
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "At least half of the gateways have ejected {{ $labels.backend }}."}
      - alert: GatewayCacheFailing
        expr: sum by (namespace) (rate(gateway_cache_failures_total{job="gateway"}[1m])) > 0
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "Redis is slow or down, so the back ends get its share of the requests."}
      - alert: GatewayThrottled
        expr: |
          rate(weft_cgroup_throttled_periods_total{job="gateway"}[1m])
            / rate(weft_cgroup_periods_total{job="gateway"}[1m]) > 0.25
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.pod }} keeps running into its CPU limit."}
