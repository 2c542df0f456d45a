"""The cache, against a real Redis: what it reuses, what it never shares, and how it fails."""

import itertools
import signal
import subprocess

from harness import eventually

from .support import GatewayTest

FRESH = [("Cache-Control", "max-age=600")]


class Cache(GatewayTest):
    def setUp(self):
        super().setUp()
        self.port = self.stage.reserve_port()
        self.redis = self.start_redis()
        (self.stage.folder / "password").write_text("secret\r\n")
        self.fields = FRESH
        numbers = itertools.count()
        self.a.script = lambda exchange: exchange.reply(b"%d" % next(numbers) + exchange.read_body(), self.fields)

    def start_redis(self):
        return self.stage.start_redis(self.port, "--requirepass", "secret")

    def start_cached(self, timeout="30s"):
        self.start(f"""[cache]
            redis = "127.0.0.1:{self.port}"
            password_file = "password"
            timeout = "{timeout}"
            max_body = 100
            private_headers = ["X-Session"]""", route="cache = true")

    def ask_redis(self, *words):
        command = ["redis-cli", "-p", str(self.port), "-a", "secret", "--no-auth-warning", *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def is_hit(self, answer):
        return answer.headers.get_all("Cache-Status") == ["gateway; hit"]

    def cached(self, target, **options):
        """The first answer that comes from the cache."""
        return eventually(lambda: self.is_hit(answer := self.fetch(target, **options)) and answer, "a hit")

    def assert_never_stored(self):
        """Of the paths with "never". The drain waits for every store, and Redis has them in order."""
        self.stop_cleanly(self.gateway)
        self.assertNotIn("never", self.ask_redis("KEYS", "*"))

    def test_an_answer_is_reused_until_its_url_is_written_to(self):
        self.start_cached()
        self.fields = [("Cache-Control", 'max-age=1, S-MaxAge="600"'), ("Age", "100"), ("ETag", '"a:b"')]
        hit = self.cached("/item")
        self.assertEqual(hit.headers["ETag"], '"a:b"')
        self.assertIn(int(hit.headers["Age"]), range(100, 200))
        self.assertIn(int(self.ask_redis("TTL", self.ask_redis("KEYS", "*").strip())), range(400, 501))
        self.assertGreater(self.metric("weft_pool_acquired_total", 'tier="write"'), 0)
        self.fields = []
        for headers in ({"Cache-Control": "no-cache"}, {"Cache-Control": "max-age=50"}, {"Host": "other.test"},
                        {"X-Forwarded-Host": "other.test"}, {"Range": "bytes=0-0"}):
            self.assertFalse(self.is_hit(self.fetch("/item", headers=headers)), headers)
        self.assertFalse(self.is_hit(self.fetch("/item?page=2")))
        self.assertTrue(self.is_hit(self.fetch("/item")))
        eventually(lambda: self.metric("weft_pool_in_use") == 0, "the stores")
        self.fetch("/item", "POST", body=b"!")
        self.assertFalse(self.is_hit(self.fetch("/item")))

    def test_private_requests_neither_read_nor_fill_it(self):
        self.start_cached()
        self.cached("/public")
        for headers in ({"authorization": "x"}, {"Cookie": "x"}, {"X-Api-Key": "x"}, {"x-session": "x"},
                        {"Cache-Control": "no-store"}):
            self.assertFalse(self.is_hit(self.fetch("/public", headers=headers)), headers)
            self.fetch("/never", headers=headers)
        self.assert_never_stored()

    def test_private_large_and_broken_answers_are_not_stored(self):
        self.start_cached()
        self.cached("/public")
        forbidding = [("Cache-Control", "Private"), ("Cache-Control", 'private="A, B"'), ("Cache-Control", "no-store"),
                      ("Cache-Control", "no-cache"), ("Cache-Control", "s-maxage=0"), ("Set-Cookie", "a=1"),
                      ("Vary", "Accept, *"), ("Vary", "x-forwarded-for"), ("Age", "600")]
        for self.fields in [[], [("Cache-Control", 'note="a, max-age=600"')], *(FRESH + [each] for each in forbidding)]:
            self.fetch("/never")

        def break_off(exchange):
            exchange.begin([*FRESH, ("Content-Length", 9)])
            exchange.wfile.write(b"part")
            exchange.hang_up()

        self.a.script = break_off
        self.assertRaises(Exception, self.fetch, "/never-whole")
        self.a.script = lambda exchange: exchange.reply(b"x" * 101, FRESH)
        self.fetch("/never-small")
        self.a.script = lambda exchange: exchange.reply(b"x", FRESH, 500)
        self.fetch("/never-good")
        self.assert_never_stored()

    def test_each_variant_is_kept_apart(self):
        self.start_cached()
        self.a.script = lambda exchange: exchange.reply(
            exchange.headers.get("Accept-Language", "none").encode(), [*FRESH, ("Vary", "accept-language")])
        hidden = {"Accept-Language": "fr", "Connection": "Accept-Language"}
        self.assertEqual(self.cached("/", headers=hidden).data, b"none")
        for language in ("fr", "de", "fr"):
            self.assertEqual(self.cached("/", headers={"Accept-Language": language}).data, language.encode())
        self.assertEqual(self.fetch("/").data, b"none")

    def test_a_damaged_entry_is_a_miss(self):
        self.start_cached()
        self.cached("/")
        self.fields = []
        eventually(lambda: self.metric("weft_pool_in_use") == 0, "the stores")
        key = self.ask_redis("KEYS", "*").strip()
        for text in ("x", "7 1\r\n\r\n", "200 1\r\nbad name: x\r\n\r\n", "0 1\r\n\r\n"):
            self.ask_redis("SET", key, text)
            self.assertEqual(self.fetch("/").headers["Cache-Status"], "gateway; fwd=miss")

    def test_a_slow_or_dead_redis_fails_no_request(self):
        self.start_cached(timeout="200ms")
        self.cached("/")
        self.redis.child.send_signal(signal.SIGSTOP)
        self.assertEqual({self.fetch("/").status for _ in range(20)}, {200})
        self.assertIn(self.metric("gateway_cache_failures_total"), range(1, 20))  # it stopped asking
        self.redis.stop()
        self.assertEqual({self.fetch("/", method).status for method in ("GET", "POST") * 3}, {200})
        self.start_redis()
        self.cached("/")
