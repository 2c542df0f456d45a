#!/bin/sh
# Usage: rollout.sh FILE.toml PROMETHEUS_URL
# Gives a new configuration 5%, 30% and 100% of the gateway's pods, and then makes it the stable one. It goes back if
# Prometheus shows too many errors, too high a p99 or no data, if a step fails, or if it is interrupted.
# The exit status is 0 only if the change has arrived. README.md explains the settings.
set -eu
: "${NAMESPACE:=gateway}" "${INTERVAL:=60}" "${CHECKS:=5}" "${READY_TIMEOUT:=300}"
: "${MAX_ERRORS:=0.01}" "${P99_FACTOR:=1.5}" "${P99_SLACK:=0.01}" "${MIN_RATE:=1}"

say() { echo "rollout: $*"; }
fail() {
  say "$*" >&2
  exit 1
}

[ $# -eq 2 ] || fail "usage: rollout.sh FILE.toml PROMETHEUS_URL"
[ -f "$1" ] || fail "$1 is not a file"
[ "$CHECKS" -ge 1 ] || fail "CHECKS must be a whole number, at least 1"
file=$1
prometheus=$2

kube() { kubectl --namespace "$NAMESPACE" "$@"; }
field() { kube get deployment "gateway-$1" -o "jsonpath={$2}"; }

# scale TRACK PODS: waits until they are ready.
scale() {
  kube scale deployment "gateway-$1" --replicas "$2" >/dev/null &&
    kube rollout status deployment "gateway-$1" --timeout "${READY_TIMEOUT}s" >/dev/null
}

# configure TRACK CONFIG_MAP
configure() {
  kube patch deployment "gateway-$1" >/dev/null \
    -p "spec: {template: {spec: {volumes: [{name: config, configMap: {name: $2}}]}}}"
}

# autoscale Max|Disabled
autoscale() {
  kube patch hpa gateway -p "spec: {behavior: {scaleUp: {selectPolicy: $1}, scaleDown: {selectPolicy: $1}}}" >/dev/null
}

# Prints the query's value: nothing if it has none, or if Prometheus does not answer.
value() { timeout 30 promtool query instant "$prometheus" "$1" | sed -n 's/.* => \([^ ]*\) @.*/\1/p'; }

# require WHAT QUERY COMPARISON: only a value that passes is a pass. NaN passes no comparison.
require() {
  seen=$(value "$2 $3")
  [ -n "$seen" ] || fail "at $share%, $1 must be $3, and is: $(value "$2" | grep . || echo no data)"
  say "at $share%, $1 is $seen"
}

judge() {
  labels="{namespace=\"$NAMESPACE\", track=\"canary\"}"
  require "the number of scraped pods" "sum(up$labels)" ">= $pods"
  require "the rate of requests" "track:gateway_requests:rate1m$labels" ">= $MIN_RATE"
  require "the share of errors" "track:gateway_errors:ratio_rate1m$labels" "<= $MAX_ERRORS"
  require "p99" "track:gateway_duration_seconds:p99_1m$labels" "<= $max_p99"
}

# settle CONFIG_MAP: all traffic goes to stable pods that have it. The canaries go only once those are ready.
settle() { configure stable "$1" && scale stable "$total" && scale canary 0 && autoscale Max; }

go_back() {
  settle "$old" || fail "could not go back; README.md says how to by hand"
  fail "rolled back at $share%"
}

[ "$(field canary .spec.replicas)" = 0 ] || fail "gateway-canary is missing, or has pods from another roll-out"
max_p99=$(value "track:gateway_duration_seconds:p99_1m{namespace=\"$NAMESPACE\", track=\"stable\"} * $P99_FACTOR + $P99_SLACK >= 0")
[ -n "$max_p99" ] || fail "Prometheus has no p99 of the stable pods to compare with; nothing was changed"

old=$(field stable '.spec.template.spec.volumes[?(@.name=="config")].configMap.name')
new=gateway-$(sha256sum <"$file" | cut -c1-10)
kube create configmap "$new" --from-file "gateway.toml=$file" --dry-run=client -o yaml | kube apply -f - >/dev/null
# One pod in 20 is 5%.
running=$(field stable .spec.replicas)
total=$(((running + 19) / 20 * 20))
[ "$total" -gt 0 ] || fail "gateway-stable has no pods"

share=0
trap go_back EXIT
trap 'exit 1' HUP INT TERM
autoscale Disabled
configure canary "$new"
scale stable "$total"
for share in 5 30 100; do
  pods=$((total * share / 100))
  say "$share%: $pods of $total pods get $new"
  scale canary "$pods" || fail "the new pods did not become ready; see kubectl logs"
  scale stable $((total - pods))
  for _ in $(seq "$CHECKS"); do
    sleep "$INTERVAL"
    judge
  done
done
settle "$new"
trap - EXIT
say "$new is now stable"
