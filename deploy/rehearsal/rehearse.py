"""Checks the manifests, rollout.sh, the rules and the dashboard against real servers. Run it through check.sh."""

import json
import re
import sys
import time
import tomllib
from pathlib import Path
from urllib.parse import urlencode

from control_plane import API, ControlPlane
from harness import Stage, eventually, fetch, unwind_on_signals
from node import Node
from traffic import Visitors, start_shop

DEPLOY = Path(__file__).parents[1]
FIRST_CONFIG = (DEPLOY / "base/gateway.toml").read_text()
# Minutes become seconds. Prometheus takes up to 10 s to notice a new pod, and the machine may be busy.
WINDOW = "5s"
SETTINGS = {"INTERVAL": "16", "CHECKS": "1", "READY_TIMEOUT": "90", "P99_SLACK": "1", "MIN_RATE": "0.2"}


def expect(holds, claim):
    if not holds:
        sys.exit(f"FAILED: {claim}")
    print(f"ok: {claim}")


def check_manifests(cluster):
    def apply(variant):
        """Returns a pod that the controllers made, and the API server admitted."""

        def pod():
            pods = cluster.get(f"{API}/pods?labelSelector=app%3Dgateway")["items"]
            return next((each for each in pods if ("nodeSelector" in each["spec"]) == (variant != "base")), None)

        print(cluster.kubectl("apply", "--validate=strict", "-k", DEPLOY / variant), end="")
        return eventually(pod, f"a pod of {variant}")

    expect(apply("exclusive-cores")["status"]["qosClass"] == "Guaranteed", "exclusive-cores makes Guaranteed pods")
    drain = sum(int(each.removesuffix("s")) for each in tomllib.loads(FIRST_CONFIG)["drain"].values())
    expect(apply("base")["spec"]["terminationGracePeriodSeconds"] > drain, "the grace period outlasts the drain")
    # As the autoscaler would, which has no metrics here.
    cluster.kubectl("scale", "deployment/gateway-stable", "--replicas=3")


class Rehearsal:
    def __init__(self, stage, cluster, program):
        self.stage, self.cluster = stage, cluster
        redis = stage.reserve_port()
        stage.start_redis(redis)
        self.node = Node(stage, cluster, program, {"redis:6379": f"127.0.0.1:{redis}",
                                                   "shop-a.shop:8080": start_shop(stage),
                                                   "shop-b.shop:8080": start_shop(stage)})
        self.stable = FIRST_CONFIG
        self.started = time.time()
        self.prometheus = f"127.0.0.1:{stage.reserve_port()}"
        self.start_prometheus()
        self.run_until(lambda: len(self.node.endpoints) == 3, "the first pods")

    def start_prometheus(self):
        folder = self.stage.folder
        config = (DEPLOY / "monitoring/prometheus.yaml").read_text().replace("15s", "1s")
        discovery = f"file_sd_configs: [{{files: [{self.node.targets}]}}]"
        (folder / "prometheus.yaml").write_text(re.sub("kubernetes_sd_configs:.*", discovery, config))
        (folder / "rules.yaml").write_text((DEPLOY / "monitoring/rules.yaml").read_text().replace("[1m]", f"[{WINDOW}]"))
        self.stage.start("prometheus", f"--config.file={folder}/prometheus.yaml", f"--storage.tsdb.path={folder}/tsdb",
                         f"--web.listen-address={self.prometheus}").says("Server is ready to receive web requests")

    def has_data(self, query, since=None):
        """Now, or at any time since `since`."""
        times = {"start": since or time.time() - 0.001, "end": time.time(), "step": 2}
        answer = json.loads(fetch(self.prometheus, "/api/v1/query_range?" + urlencode({"query": query, **times})).data)
        if answer["status"] != "success":
            sys.exit(f"FAILED: {query}: {answer['error']}")
        return any(value != "NaN" for series in answer["data"]["result"] for _, value in series["values"])

    def run_until(self, condition, what):
        eventually(lambda: self.node.sync() or condition(), what, 600)

    def roll_out(self, config, **settings):
        """Returns the script's exit status and output, and the shares of the pods that the canary had."""
        file = self.stage.folder / "change.toml"
        file.write_text(config)
        script = self.stage.start(DEPLOY / "rollout.sh", file, f"http://{self.prometheus}",
                                  env={**self.cluster.environment, **SETTINGS, **settings})
        most = 0

        def has_ended():
            nonlocal most
            tracks = [each.track for each in self.node.endpoints]
            most = max(most, 100 * tracks.count("canary") / len(tracks))
            return script.child.poll() is not None

        self.run_until(has_ended, "rollout.sh")
        self.node.sync()
        print(script.output(), end="")
        return script.child.returncode, script.output(), most

    def expect_settled(self):
        expect({(each.track, each.config) for each in self.node.endpoints} == {("stable", self.stable)},
               f"all {len(self.node.endpoints)} pods are stable, with the right configuration")
        expect("Disabled" not in self.cluster.kubectl("get", "hpa/gateway", "-o", "json"), "the autoscaler is on")

    def await_baseline(self):
        self.run_until(lambda: self.has_data('track:gateway_requests:rate1m{track="stable"} > 20'), "stable traffic")

    def check_good_change(self, visitors):
        self.await_baseline()
        self.stable = FIRST_CONFIG.replace("cache = true", 'cache = true\npriority = "batch"')
        status, output, most = self.roll_out(self.stable)
        stages = re.findall(r"at (\d+)%, p99 is", output)
        expect((status, stages, most) == (0, ["5", "30", "100"], 100), "a good change passes 5%, 30% and 100%")
        self.expect_settled()
        expect({status for _, status in visitors.outcomes} == {200}, f"none of {len(visitors.outcomes)} requests failed")

    def check_bad_change(self, fault, old, new, cause, **settings):
        self.await_baseline()
        status, output, most = self.roll_out(self.stable.replace(old, new), **settings)
        expect(status == 1 and re.search(cause, output) and output.endswith("rolled back at 5%\n") and most <= 5,
               f"{fault} is rolled back at 5%")
        self.expect_settled()

    def check_queries(self):
        for panel in json.loads((DEPLOY / "monitoring/dashboard.json").read_text())["panels"]:
            for target in panel["targets"]:
                query = target["expr"].replace("$namespace", "gateway").replace("$__rate_interval", WINDOW)
                expect(self.has_data(query, self.started), f"the panel \"{panel['title']}\" has data")
        names = set(re.findall(r"(\w+)\{job=", (DEPLOY / "monitoring/rules.yaml").read_text()))
        expect(all(self.has_data(name) for name in names), f"the rules' {len(names)} metrics exist")

    def run(self):
        status, output, _ = self.roll_out(FIRST_CONFIG)
        expect(status == 1 and "nothing was changed" in output, "without traffic no roll-out starts")
        first = self.node.endpoints[0].address
        eventually(lambda: fetch(first, "/catalog/all").headers["Cache-Status"].endswith("hit"), "the cache to fill")
        with Stage() as crowd:
            visitors = Visitors(crowd, self.node)
            self.check_good_change(visitors)
            self.check_bad_change("a limit that sheds", "normal = 2000", "normal = 1", "errors must be .* is: 0")
            self.check_bad_change("a slower route", "cache = true", "cache = false", r"p99 must be .* is: \d")
            self.check_bad_change("a mistyped key", "normal =", "nromal =", "did not become ready", READY_TIMEOUT="10")
            self.node.unscraped_track = "canary"
            self.check_bad_change("a change with no data", "normal = 2000", "normal = 3000", "is: no data")
            self.check_queries()
        failures = {each for each in visitors.outcomes if each[1] != 200}
        expect(failures == {("canary", 503)}, f"the only failures were the shedding canary's: {failures}")
        statuses = {each.child.wait(60) for each in self.node.stopped}
        expect(statuses == {0}, f"all {len(self.node.stopped)} pods that were stopped drained")


if __name__ == "__main__":
    unwind_on_signals()
    with Stage() as stage:
        cluster = ControlPlane(stage)
        check_manifests(cluster)
        Rehearsal(stage, cluster, sys.argv[1]).run()
