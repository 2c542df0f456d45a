"""Configuration files, good and bad."""

import subprocess
import tempfile
import unittest
from pathlib import Path

from .support import ENVIRONMENT, PROGRAM

ROOT = Path(__file__).parents[3]
SAMPLE = (ROOT / "examples/gateway/gateway.toml").read_text()

# A part of the sample, what takes its place, and the cause. The fault is on the line of that part,
# unless a fourth element gives the start of the line.
MISTAKES = [
    ('listen = "127.0.0.1:8080"', "listen = 127.0.0.1:8080", "Error while parsing"),
    ('"127.0.0.1:8080"', '"127.0.0.1"', '"listen" must be a host and a port'),
    ("listen =", "lisen =", 'unknown key "lisen"; the top level takes listen, admin'),
    ("[drain]", "[drian]", 'unknown key "drian"'),
    ("weight = 1", "wieght = 1", 'unknown key "wieght"; [backends] takes url, weight'),
    ("weight = 1", "weight = -1", '"weight" must be a whole number from 0'),
    ('"http://127.0.0.1:8082"', '"127.0.0.1:8082"', '"url" must be a URL'),
    ("127.0.0.1:8082", "127.0.0.1:8081", "the same name", "[[upstream]]"),
    ('"5s"', "5", '"delay" must be a time with its unit'),
    ('"100ms"', '"0s"', '"timeout" must be longer than 0'),
    ('"100ms"', '"nan s"', '"timeout" must be a time'),
    ('timeout = "100ms"', 'password_file = "missing"', "cannot be read: No such file"),
    ('timeout = "100ms"', 'private_headers = ["X-Session:"]', "X-Session:"),
    ('"batch"', '"low"', '"priority" must be "urgent", "normal" or "batch"'),
    ("cache = true", 'cache = "yes"', '"cache" must be true or false'),
    ('upstream = "shop"', 'upstream = "shp"', "no [[upstream]] has that name"),
    ('"/reports/"', '"reports"', "needs a path"),
    ('"/reports/"', '"/catalog/"', '"/catalog/"'),
    ('tag = "risk-level:high"', "", '[group] lacks "tag"', "[[group]]"),
    ("processors = 1", "processors = 64", "cannot reserve 64 of the 3 processors", "[[group]]"),
]


class Config(unittest.TestCase):
    def check(self, text):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "g.toml").write_bytes(text.encode())
            return subprocess.run([PROGRAM, "--check", "g.toml"], cwd=folder, env=ENVIRONMENT, timeout=60,
                                  capture_output=True, text=True)

    def test_the_shipped_files_are_valid_however_they_are_saved(self):
        retyped = "\ufeff" + SAMPLE.replace("\n", "\r\n").replace('name = "shop"', 'name = " Shop"')
        for text in (SAMPLE, retyped, (ROOT / "deploy/base/gateway.toml").read_text()):
            outcome = self.check(text)
            self.assertEqual((outcome.returncode, outcome.stderr), (0, ""))

    def test_a_mistake_is_named_with_its_line(self):
        for right, wrong, cause, *blamed in MISTAKES:
            with self.subTest(wrong):
                line = SAMPLE[: SAMPLE.index(blamed[0] if blamed else right)].count("\n") + 1
                outcome = self.check(SAMPLE.replace(right, wrong, 1))
                self.assertEqual(outcome.returncode, 2)
                self.assertIn(f"gateway: g.toml:{line}: ", outcome.stderr)
                self.assertIn(cause, outcome.stderr)

    def test_an_empty_file_is_refused(self):
        self.assertIn("g.toml: there is no [[route]]", self.check("").stderr)
