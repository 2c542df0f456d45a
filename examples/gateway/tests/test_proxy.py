"""What passes through the gateway, and where it goes when a back end fails."""

import http.client
import os
import ssl
import subprocess
import threading
from collections import Counter
from contextlib import closing

from harness import eventually
from scripted_backend import Exchange

from .support import GatewayTest


class Proxy(GatewayTest):
    def connect(self):
        return self.enterContext(closing(http.client.HTTPConnection(self.gateway.address, timeout=60)))

    def test_back_ends_share_by_weight_and_one_may_fail_and_return(self):
        self.start(backends=f'[{{url = "{self.a.url}", weight = 3}}, "{self.b.url}"]', upstream='ejection = "5ms"')
        self.assertEqual(Counter(self.fetch("/").data for _ in range(8)), {b"a": 6, b"b": 2})
        self.a.script = Exchange.hang_up
        self.assertEqual({self.fetch("/", "PUT", body=b"!").data for _ in range(8)}, {b"b!"})
        self.assertEqual(self.metric("weft_backend_ejected", self.a.url), 1)
        self.a.script = self.a.echo
        eventually(lambda: self.fetch("/").data == b"a", "the return of a")

    def test_a_post_goes_elsewhere_only_if_it_was_never_sent(self):
        dead = f"http://127.0.0.1:{self.stage.reserve_port()}"
        self.start(backends=[dead, self.a.url, self.b.url], upstream="max_failures = 0")
        self.a.script = Exchange.hang_up
        self.assertEqual(self.fetch("/", "POST", body=b"!").status, 502)
        self.assertEqual((len(self.a.requests), len(self.b.requests)), (1, 0))
        self.gateway.says("the back ends of / failed")

    def test_a_silent_back_end_gives_504(self):
        self.start(upstream='response_timeout = "50 MS"')
        self.a.script = self.hold
        self.assertEqual(self.fetch("/held").status, 504)

    def test_fields_of_one_hop_and_forged_addresses_go_no_further(self):
        self.start("access_log = true")
        fields = [("Connection", "X-Hop"), ("X-Hop", "1"), ("Set-Cookie", "a=1"), ("Set-Cookie", "b=2"), ("Location", "/x")]
        self.a.script = lambda exchange: exchange.reply(b"moved", fields, 302)
        dropped = {"Connection": "X-Hop, X-Forwarded-For", "X-Hop": "1", "TE": "trailers", "Upgrade": "websocket",
                   "Proxy-Authorization": "x", "Forwarded": "for=forged", "X-Real-IP": "forged", "X-Forwarded-Port": "1"}
        forged = {"X-Forwarded-For": "forged", "X-Forwarded-Proto": "forged", "X-Forwarded-Host": "forged"}
        answer = self.fetch("/a%2Fb?q=%20", headers={**dropped, **forged, "Host": "shop.test", "X-Kept": "1"})
        self.assertEqual((answer.status, answer.data, answer.headers["X-Hop"]), (302, b"moved", None))
        self.assertEqual(answer.headers.get_all("Set-Cookie"), ["a=1", "b=2"])
        [(_, target, seen)] = self.a.requests
        self.assertEqual((target, seen["X-Kept"], "http://" + seen["Host"]), ("/a%2Fb?q=%20", "1", self.a.url))
        self.assertEqual([name for name in dropped if name in seen], [])
        self.assertEqual([seen.get_all(name) for name in forged], [["127.0.0.1"], ["http"], ["shop.test"]])
        self.assertEqual(self.fetch("/", "HEAD").headers["Content-Length"], "5")
        self.gateway.says(r"GET /a%2Fb 302 5 \d+us\n")

    def test_a_trusted_proxy_is_appended_to(self):
        self.start("trust_forwarded = true", "keep_host = true")
        self.fetch("/", headers={"X-Forwarded-For": "192.0.2.1", "X-Forwarded-Proto": "https", "Host": "shop.test"})
        seen = self.a.requests[0][2]
        self.assertEqual([seen.get_all(name) for name in ("X-Forwarded-For", "X-Forwarded-Proto", "Host")],
                         [["192.0.2.1, 127.0.0.1"], ["https"], ["shop.test"]])

    def test_both_bodies_stream(self):
        def echo_chunks(exchange):
            exchange.begin([("Transfer-Encoding", "chunked")])
            while (line := exchange.rfile.readline()) != b"0\r\n":
                exchange.wfile.write(line + exchange.rfile.readline())
            exchange.wfile.write(b"0\r\nChecksum: 7\r\n" + exchange.rfile.readline())

        self.start()
        self.a.script = echo_chunks
        connection = self.connect()
        connection.request("POST", "/", headers={"Transfer-Encoding": "chunked"})
        answer = connection.getresponse()
        for word in (b"one", b"two"):  # each comes back before the next is sent
            connection.send(b"3\r\n%s\r\n" % word)
            self.assertEqual(answer.read(3), word)
        connection.send(b"0\r\n\r\n")
        self.assertEqual([answer.fp.readline() for _ in range(4)], [b"\r\n", b"0\r\n", b"Checksum: 7\r\n", b"\r\n"])

    def test_large_bodies_pass_up_to_the_limit(self):
        self.start('max_body = "2 MiB"')
        body = os.urandom(2 << 20)
        self.assertTrue(self.fetch("/", "POST", body=body).data == b"a" + body)
        self.assertEqual(self.fetch("/", "POST", body=body + b"!").status, 413)

    def test_an_answer_that_breaks_off_is_not_taken_for_whole(self):
        def break_off(exchange):
            exchange.begin([("Transfer-Encoding", "chunked") if exchange.path == "/late" else ("Content-Length", 9)])
            exchange.hang_up()

        self.start()
        self.a.script = break_off
        self.assertEqual(self.fetch("/early").status, 502)
        self.assertRaises((ConnectionError, http.client.IncompleteRead), self.fetch, "/late")

    def test_a_client_that_leaves_frees_the_back_end(self):
        freed = threading.Event()
        self.start()
        self.a.script = lambda exchange: exchange.rfile.read(1) or freed.set()
        connection = self.connect()
        connection.request("GET", "/")
        eventually(lambda: self.a.requests, "the request")
        connection.close()
        self.assertTrue(freed.wait(60))
        eventually(lambda: self.metric("weft_http_requests_total", 'code="499"'), "its count")
        self.assertEqual(self.metric("weft_backend_failures_total"), 0)

    def test_tls(self):
        subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext "
                       "subjectAltName=IP:127.0.0.1 -keyout key.pem -out chain.pem".split(),
                       cwd=self.stage.folder, check=True, capture_output=True)
        self.start('tls = {certificate = "chain.pem", key = "key.pem"}')
        trust = ssl.create_default_context(cafile=self.stage.folder / "chain.pem")
        with closing(http.client.HTTPSConnection(self.gateway.address, timeout=60, context=trust)) as connection:
            connection.request("GET", "/")
            self.assertEqual(connection.getresponse().read(), b"a")
        self.assertEqual(self.a.requests[0][2]["X-Forwarded-Proto"], "https")
