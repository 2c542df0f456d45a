"""The shop's back ends and its visitors."""

import http.client
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from harness import fetch
from scripted_backend import Backend

VISITS_PER_SECOND = 20
VISIT = ("/cart/items", "/cart/offers", "/cart/total", "/catalog/all")  # all at once, as from a browser


def start_shop(stage):
    """Returns its address. Its catalogue is slow, and may be cached."""

    def answer(exchange):
        is_catalogue = exchange.path.startswith("/catalog/")
        time.sleep(3 if is_catalogue else 0.05)
        exchange.reply(b"shop", [("Cache-Control", "max-age=3600")] if is_catalogue else [])

    backend = stage.enter_context(Backend(b"shop"))
    stage.callback(backend.shutdown)
    backend.script = answer
    return backend.url.removeprefix("http://")


class Visitors:
    """They go to each of the node's ready pods in turn, until the stage is left."""

    def __init__(self, stage, node):
        self.outcomes = []  # (track, status or exception)
        self.leaving = threading.Event()
        self.workers = stage.enter_context(ThreadPoolExecutor(64))
        thread = threading.Thread(target=self.arrive, args=(node,))
        thread.start()
        stage.callback(thread.join)
        stage.callback(self.leaving.set)

    def arrive(self, node):
        for turn in itertools.count():
            if self.leaving.wait(1 / VISITS_PER_SECOND):
                return
            pods = node.endpoints
            if not pods:
                self.outcomes.append((None, "no pod is ready"))
                continue
            for target in VISIT:
                self.workers.submit(self.ask, pods[turn % len(pods)], target)

    def ask(self, pod, target):
        try:
            self.outcomes.append((pod.track, fetch(pod.address, target).status))
        except (OSError, http.client.HTTPException) as failure:
            self.outcomes.append((pod.track, failure))
