"""The part that holds weft::file against io_uring."""

from .part import Part
from .results import Run
from .tables import Table, cell


class Files(Part):
    """One program has both ways. Its scratch file is beside it."""

    OPERATIONS = {"cached-read": "Cached read", "direct-read": "`O_DIRECT` read", "write-fsync": "Write and `fsync`"}
    WAYS = {"weft": "`weft::file`", "io_uring": "A shared io_uring"}

    def runs(self):
        program = self.setup.path("weft", "file-io")
        return [Run("files", "weft", self.setup.procs[-1], [program, program.parent])]

    def costs(self, results, name):
        figures = [results.named("files", f"{name}/{clock}") for clock in ["wall", "cpu"]]
        return cell(each.medians("weft", self.setup.procs[-1:]) for each in figures)

    def tables(self, results):
        rows = [
            [title, crowd, *(self.costs(results, f"{name}/{crowd}/{way}") for way in self.WAYS)]
            for name, title in self.OPERATIONS.items()
            for crowd in ["1", "64"]
        ]
        yield Table("files", ["Operation", "Goroutines", *self.WAYS.values()], rows)
