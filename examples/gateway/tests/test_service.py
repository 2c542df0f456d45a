"""Shedding, groups, the probes and the drain."""

import http.client
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from harness import eventually, fetch

from .support import GatewayTest


class Service(GatewayTest):
    def setUp(self):
        self.clients = self.enterContext(ThreadPoolExecutor(8))
        super().setUp()
        self.a.script = self.hold

    def park(self, target, **options):
        """A request that has reached the back end, and waits there."""
        before = len(self.a.requests)
        answer = self.clients.submit(self.fetch, target, **options)
        eventually(lambda: len(self.a.requests) > before, target)
        return answer

    def test_a_full_class_or_route_sheds_and_the_others_go_on(self):
        self.start("""admission.normal = 1
            [[route]]
            match = "/pay"
            upstream = "main"
            priority = " Urgent "
            [[route]]
            match = "/reports/"
            upstream = "main"
            priority = "batch"
            limit = 1""")
        held = [self.park("/held"), self.park("/reports/held")]
        self.assertEqual([self.metric("weft_admission_backlog", f'class="{each}"') for each in ("normal", "batch")], [1, 1])
        self.assertEqual(sorted(self.fetch("/").status for _ in range(10)), [200] + [503] * 9)
        refused = self.fetch("/reports/next")
        self.assertEqual((refused.status, refused.headers["Retry-After"]), (503, "1"))
        self.assertEqual(self.fetch("/pay").status, 200)
        self.assertEqual(self.metric("weft_admission_decisions_total", 'class="urgent"', 'outcome="admitted"'), 1)
        self.release.set()
        self.assertEqual([each.result().status for each in held], [200, 200])

    def test_a_tagged_request_runs_in_its_group(self):
        def is_in_group():
            return b'group "risk"' in fetch(self.gateway.debug, "/debug/pprof/goroutine?debug=2").data

        self.start('group = [{name = "risk", tag = "risk-level:high"}]')
        self.park("/held")
        self.assertFalse(is_in_group())
        self.park("/held", headers={"Risk-Level": "high"})
        self.assertTrue(is_in_group())

    def test_probes_metrics_and_the_debug_page_have_ports_of_their_own(self):
        self.start()
        for path in ("/healthz", "/readyz", "/metrics", "/debug/weft"):
            self.assertEqual(self.fetch(path).data, b"a")
        self.assertEqual([fetch(self.gateway.admin, path).status for path in ("/healthz", "/readyz", "/debug/weft")],
                         [200, 200, 404])
        self.assertIn("text/html", fetch(self.gateway.debug, "/debug/weft").headers["Content-Type"])
        self.assertEqual(self.metric("weft_http_requests_total", 'server="gateway"', 'code="200"'), 4)

    def test_it_serves_on_while_load_balancers_notice_the_drain(self):
        self.start('drain.delay = "1h"')
        self.gateway.child.send_signal(signal.SIGTERM)
        eventually(lambda: fetch(self.gateway.admin, "/readyz").status == 503, "the end of readiness")
        self.assertEqual((fetch(self.gateway.admin, "/healthz").status, self.fetch("/").status), (200, 200))
        self.assertEqual(self.gateway.stop(signal.SIGTERM), -signal.SIGTERM)

    def test_the_drain_drops_no_request(self):
        def keep_asking():
            with closing(http.client.HTTPConnection(self.gateway.address, timeout=60)) as connection:
                while True:
                    connection.request("POST", "/busy")
                    answer = connection.getresponse()
                    self.assertEqual(answer.read(), b"a")
                    busy.add(connection)
                    if answer.will_close:
                        return

        self.start('drain.delay = "0s"')
        held = self.park("/held")
        busy = set()
        askers = [self.clients.submit(keep_asking) for _ in range(4)]
        eventually(lambda: len(busy) == 4, "the clients")
        self.gateway.child.send_signal(signal.SIGTERM)
        for each in askers:
            each.result()
        self.release.set()
        self.assertEqual(held.result().data, b"a")
        self.assertEqual(self.gateway.child.wait(60), 0)

    def test_a_drain_that_cuts_a_request_off_says_so(self):
        self.start('drain = {delay = "0s", timeout = "10ms"}')
        self.park("/held")
        self.assertEqual(self.gateway.stop(signal.SIGTERM), 1)
        self.gateway.says("cut off")
