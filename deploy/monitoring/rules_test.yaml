# Run with: promtool test rules rules_test.yaml
rule_files: [rules.yaml]
evaluation_interval: 30s
tests:
  - name: errors and latency are judged by track, without probes
    interval: 30s
    input_series:
      - {series: 'weft_http_requests_total{job="gateway", server="gateway", track="stable", code="200"}', values: 0+270x30}
      - {series: 'weft_http_requests_total{job="gateway", server="gateway", track="stable", code="404"}', values: 0+30x30}
      - {series: 'weft_http_requests_total{job="gateway", server="admin", track="stable", code="503"}', values: 0+90x30}
      - {series: 'weft_http_requests_total{job="gateway", server="gateway", track="canary", code="200"}', values: 0+90x30}
      - {series: 'weft_http_requests_total{job="gateway", server="gateway", track="canary", code="503"}', values: 0+30x30}
      - {series: 'weft_http_request_duration_seconds_bucket{job="gateway", server="gateway", track="stable", le="1"}', values: 0+300x30}
      - {series: 'weft_http_request_duration_seconds_bucket{job="gateway", server="gateway", track="stable", le="+Inf"}', values: 0+300x30}
      - {series: 'weft_http_request_duration_seconds_bucket{job="gateway", server="gateway", track="canary", le="2.5"}', values: 0+60x30}
      - {series: 'weft_http_request_duration_seconds_bucket{job="gateway", server="gateway", track="canary", le="+Inf"}', values: 0+120x30}
    promql_expr_test:
      - expr: track:gateway_errors:ratio_rate1m + 0
        eval_time: 2m
        exp_samples:
          - {labels: '{track="stable"}', value: 0}
          - {labels: '{track="canary"}', value: 0.25}
    alert_rule_test:
      - {alertname: GatewayErrors, eval_time: 4m}
      - alertname: GatewayErrors
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: page, track: canary}
            exp_annotations: {summary: "25% of the canary pods' answers are 5xx."}
      - alertname: GatewaySlow
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: ticket, track: canary}
            exp_annotations: {summary: "The canary pods' p99 is over a second."}

  - name: a track without traffic does not look free of errors
    interval: 30s
    input_series:
      - {series: 'weft_http_requests_total{job="gateway", server="gateway", track="canary", code="200"}', values: 7x10}
    promql_expr_test:
      - {expr: "track:gateway_errors:ratio_rate1m <= 0.01", eval_time: 3m}

  - name: one gateway is enough to be up
    interval: 30s
    input_series:
      - {series: 'up{job="gateway", pod="a"}', values: 0x20}
      - {series: 'up{job="gateway", pod="b"}', values: 1x10 0x10}
    alert_rule_test:
      - {alertname: GatewayDown, eval_time: 5m}
      - alertname: GatewayDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: No gateway can be scraped.}

  - name: each policy's trouble is told apart from its ordinary work
    interval: 30s
    input_series:
      - {series: 'weft_admission_decisions_total{job="gateway", class="urgent", outcome="admitted"}', values: 0+9x30}
      - {series: 'weft_admission_decisions_total{job="gateway", class="normal", outcome="shed"}', values: 0+9x30}
      - {series: 'weft_backend_ejected{job="gateway", pod="a", backend="dead"}', values: 1x30}
      - {series: 'weft_backend_ejected{job="gateway", pod="a", backend="back"}', values: 1x4 0x26}
      - {series: 'gateway_cache_failures_total{job="gateway", namespace="failing"}', values: 0+30x30}
      - {series: 'gateway_cache_failures_total{job="gateway", namespace="recovered"}', values: 50x30}
      - {series: 'weft_cgroup_periods_total{job="gateway", pod="a"}', values: 0+300x30}
      - {series: 'weft_cgroup_throttled_periods_total{job="gateway", pod="a"}', values: 0+150x30}
      - {series: 'weft_cgroup_periods_total{job="gateway", pod="b"}', values: 0+300x30}
      - {series: 'weft_cgroup_throttled_periods_total{job="gateway", pod="b"}', values: 0+3x30}
    alert_rule_test:
      - alertname: GatewayShedding
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: ticket, class: normal}
            exp_annotations: {summary: "normal requests are being refused; add pods, or see if a back end is slow."}
      - alertname: GatewayBackendEjected
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: ticket, backend: dead}
            exp_annotations: {summary: At least half of the gateways have ejected dead.}
      - alertname: GatewayCacheFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: ticket, namespace: failing}
            exp_annotations: {summary: "Redis is slow or down, so the back ends get its share of the requests."}
      - alertname: GatewayThrottled
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: ticket, job: gateway, pod: a}
            exp_annotations: {summary: a keeps running into its CPU limit.}
