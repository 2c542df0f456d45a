"""The test case that puts a gateway in front of two scripted back ends."""

import os
import re
import signal
import threading
import unittest

from harness import Stage, fetch
from scripted_backend import Backend

PROGRAM = os.environ["GATEWAY"]
ENVIRONMENT = {**os.environ, "WEFT_MAXPROCS": "3"}


class GatewayTest(unittest.TestCase):
    def setUp(self):
        self.stage = self.enterContext(Stage())
        self.a, self.b = (self.enterContext(Backend(name)) for name in (b"a", b"b"))
        self.release = threading.Event()
        for step in (self.a.shutdown, self.b.shutdown, self.release.set):
            self.addCleanup(step)

    def start(self, top="", upstream="", route="", backends=None):
        """The arguments go into a file whose last route is "/", to the upstream "main"."""
        config = f"""{top}
            [[upstream]]
            name = "main"
            backends = {backends or repr(self.a.url)}
            {upstream}
            [[route]]
            match = "/"
            upstream = "main"
            {route}"""
        self.gateway = self.stage.start_gateway(PROGRAM, config, env=ENVIRONMENT)
        self.addCleanup(self.stop_cleanly, self.gateway)

    def stop_cleanly(self, gateway):
        self.release.set()
        if gateway.child.poll() is None:
            self.assertEqual(gateway.stop(signal.SIGINT), 0, gateway.output())

    def fetch(self, *arguments, **options):
        return fetch(self.gateway.address, *arguments, **options)

    def hold(self, exchange):
        """A script that keeps requests for paths with "held" waiting until `release` is set."""
        if "held" in exchange.path:
            self.release.wait()
        self.a.echo(exchange)

    def metric(self, name, *labels):
        """The sum of the series that have all these labels."""
        text = fetch(self.gateway.admin, "/metrics").data.decode()
        series = re.findall(rf"^{name}(\{{.*\}})? (\S+)$", text, re.MULTILINE)
        return sum(float(value) for found, value in series if all(label in found for label in labels))
