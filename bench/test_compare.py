"""compare.py and docs/performance.md agree, and a run changes only its own tables. Scripts stand for the programs."""

import pathlib
import shutil
import subprocess
import sys
import tempfile
import unittest

import compare
from comparison import chart, page
from comparison.part import Setup
from comparison.results import Results
from comparison.tables import Detail, Table

PAGE = (compare.ROOT / "docs/performance.md").read_text(encoding="utf-8")


class Unbuilt(Setup):
    def ask(self, *_question):
        return ["spawn"]


class Page(unittest.TestCase):
    def test_has_the_tables_of_the_parts_and_no_other(self):
        setup = Unbuilt(compare.make_parser().parse_args([]))
        tables = [table for part in compare.PARTS.values() for table in part(setup).tables(Results())]
        self.assertEqual({name: rows[0] for name, rows in page.read(PAGE).items()}, {t.name: t.header for t in tables})
        self.assertEqual(PAGE.count("<!-- table "), len(tables))

    def test_gives_the_chart(self):
        drawn = (compare.ROOT / "docs/chart.svg").read_text(encoding="utf-8")
        self.assertTrue(chart.draw(page.read(PAGE)) == drawn, "run `make bench ARGS=chart`")

    def test_rewriting_keeps_the_prose_and_the_other_tables(self):
        form = "Before.\n<!-- table a -->\n{}<!-- end -->\n| by hand |\n<!-- table b -->\n| b |\n<!-- end -->\nAfter."
        table = Table("a", ["x"], [["\\1"], Detail(["hidden"]), [None]])
        rewritten = page.rewrite(form.format("| old |\n"), [table])
        self.assertEqual(rewritten, form.format("\n| x |\n| --- |\n| \\1 |\n| - |\n\n"))

    def test_a_marker_that_is_not_closed_is_refused(self):
        with self.assertRaisesRegex(LookupError, "table a"):
            page.rewrite("<!-- table a -->\nProse.\n<!-- table b -->\n<!-- end -->\n", [Table("a", ["x"], [])])


class Command(unittest.TestCase):
    def setUp(self):
        self.folder = pathlib.Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        self.page = self.folder / "page.md"
        self.page.write_text(PAGE, encoding="utf-8")

    def program(self, name, script):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def compare(self, *arguments):
        """The exit status, and the tables that have changed."""
        places = ["--cpp-dir", self.folder, "--go-dir", self.folder, "--page", self.page]
        command = [sys.executable, "-B", compare.__file__, *places, "--chart", self.folder / "chart", *arguments]
        status = subprocess.run(command, capture_output=True, timeout=60).returncode
        before, after = page.read(PAGE), page.read(self.page.read_text(encoding="utf-8"))
        return status, {name: rows for name, rows in after.items() if rows != before[name]}

    def test_a_part_puts_its_medians_in_its_own_table(self):
        self.program("file-io", 'echo >>"$1/runs"; echo cached-read/1/weft/wall $((1000 / $(wc -l <"$1/runs"))) us')
        status, changed = self.compare("files")
        self.assertEqual((status, list(changed)), (0, ["files"]))
        self.assertEqual(changed["files"][1][:3], ["Cached read", "1", "500 / -"])

    def test_an_unusual_run_only_prints(self):
        for name in ["file-io", "monitor"]:
            self.program(name, "echo figure 1 us")
        for arguments in ["files --runs 1", "files --procs 4", "files --print", "monitor"]:
            self.assertEqual(self.compare(*arguments.split()), (0, {}), arguments)

    def test_a_failed_part_is_not_written(self):
        self.program("file-io", "exit 1")
        self.assertEqual(self.compare("files"), (1, {}))

    def test_a_missed_target_fails_the_run(self):
        for verdict, status in [("met", 0), ("missed", 1)]:
            self.program("scenarios/scenario-elastic", rf"printf 'delay\tms\tinf\t2\tshort\t{verdict}\tnan\n'")
            self.assertEqual(self.compare("elastic"), (status, {}))
