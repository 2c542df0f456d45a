"""Stands in for the kubelet, the Service and DNS: each gateway pod in the API server becomes a process on loopback."""

import json
import os
import signal

from control_plane import API
from harness import fetch


class Node:
    def __init__(self, stage, control_plane, program, addresses):
        """`addresses` maps each host and port in the configuration to the server that stands in for it."""
        self.stage, self.control_plane, self.program, self.addresses = stage, control_plane, program, addresses
        self.running = {}  # by the pod's name; None if it failed to start
        self.stopped = []
        self.endpoints = []  # the ready processes; other threads read it, so it is only ever replaced
        self.unscraped_track = None
        self.targets = stage.folder / "targets.json"

    def sync(self):
        listed = self.control_plane.get(f"{API}/pods?labelSelector=app%3Dgateway")["items"]
        pods = {pod["metadata"]["name"]: pod for pod in listed}
        gone = [self.running.pop(name) for name in self.running.keys() - pods.keys()]
        for name in pods.keys() - self.running.keys():
            self.running[name] = self.start(name, pods[name])
        self.endpoints = [process for process in self.running.values() if process]
        for process in filter(None, gone):
            process.child.send_signal(signal.SIGTERM)
            self.stopped.append(process)
        self.write_targets()

    def start(self, name, pod):
        [container], [volume] = pod["spec"]["containers"], pod["spec"]["volumes"]
        mounted = self.control_plane.get(f"{API}/configmaps/{volume['configMap']['name']}")["data"]
        source = config = mounted[os.path.relpath(container["args"][-1], container["volumeMounts"][0]["mountPath"])]
        for in_cluster, here in self.addresses.items():
            if in_cluster not in config:
                raise LookupError(f"the rehearsal needs {in_cluster} in the configuration, to put its own server there")
            config = config.replace(in_cluster, here)
        try:
            process = self.stage.start_gateway(self.program, config,
                                               env={"WEFT_MAXPROCS": container["resources"]["limits"]["cpu"]})
        except ChildProcessError as failure:
            print(f"pod {name}: {failure}", end="")
            return None
        for probe in ("readinessProbe", "livenessProbe"):
            if fetch(process.admin, container[probe]["httpGet"]["path"]).status != 200:
                raise ChildProcessError(f"the {probe} of {name} failed")
        process.name, process.track, process.config = name, pod["metadata"]["labels"]["track"], source
        ready = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        self.control_plane.call("PATCH", f"{API}/pods/{name}/status", {"status": ready})
        return process

    def write_targets(self):
        """With the labels that Prometheus's Kubernetes discovery gives, which Debian's build leaves out."""
        targets = []
        for process in self.endpoints:
            labels = {"namespace": "gateway", "pod_name": process.name, "pod_label_app": "gateway",
                      "pod_label_track": process.track, "pod_container_port_name": "admin"}
            if process.track != self.unscraped_track:
                targets.append({"targets": [process.admin],
                                "labels": {f"__meta_kubernetes_{key}": value for key, value in labels.items()}})
        draft = self.targets.with_suffix(".new")
        draft.write_text(json.dumps(targets))
        draft.replace(self.targets)
