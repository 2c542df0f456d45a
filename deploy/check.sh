#!/bin/sh
# Usage: deploy/check.sh [GATEWAY]
# Applies the manifests to a real API server, rehearses rollout.sh, and runs the dashboard's queries, all on loopback.
# GATEWAY is the built program; `make demo` makes the default one. Kubernetes comes from conda-forge, into build/.
set -eu
root=$(realpath "$(dirname "$0")/..")
gateway=$(realpath -m "${1:-$root/build/release/examples/gateway/gateway}")
kubernetes=$root/build/kubernetes

need() {
  command -v "$1" >/dev/null || {
    echo "check.sh: $1 is missing; $2" >&2
    exit 1
  }
}

need "$gateway" "build it with make demo"
for program in prometheus redis-server openssl python3; do need $program "Debian's package has the same name"; done
if [ ! -x "$kubernetes/bin/kube-apiserver" ]; then
  need micromamba "or put etcd, kube-apiserver, kube-controller-manager and kubectl in $kubernetes/bin"
  micromamba create -y -p "$kubernetes" -c conda-forge kubernetes-server kubernetes-client etcd
fi

promtool test rules "$root/deploy/monitoring/rules_test.yaml"
PATH=$kubernetes/bin:$PATH PYTHONPATH=$root/examples/gateway exec python3 -B -u "$root/deploy/rehearsal/rehearse.py" "$gateway"
