"""Figures as text, and Markdown tables. None stands for a figure that is missing."""

import dataclasses
import math
import statistics


def number(value):
    """To three digits, or as a whole number."""
    if value is None or math.isnan(value):
        return None
    if math.isinf(value):
        return "never"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def times(ratio):
    return None if ratio is None else f"{ratio:,.2f}x"


def quotient(dividend, divisor):
    return dividend / divisor if dividend and divisor else None


def mean(ratios):
    """The geometric mean, which is missing if any ratio is: leaving out a failure would flatter it."""
    ratios = list(ratios)
    return statistics.geometric_mean(ratios) if ratios and all(ratios) else None


def is_behind(ratio):
    """Whether weft, which is ahead above 1, loses by more than 10%."""
    return ratio is not None and ratio < 1 / 1.1


def cell(texts):
    """One text per number of processors, with a dash for each that is missing."""
    texts = list(texts)
    return " / ".join(text or "-" for text in texts) if any(texts) else "-"


def processors(all_procs):
    return f"{cell(map(str, all_procs))} processor{'s' * (all_procs != [1])}"


class Detail(list):
    """A row that is printed, but left off the page."""


@dataclasses.dataclass
class Table:
    name: str  # in the page's marker
    header: list
    rows: list

    def markdown(self, details):
        rows = [self.header, ["---"] * len(self.header)]
        rows += [row for row in self.rows if details or not isinstance(row, Detail)]
        return "\n".join("| " + " | ".join(text or "-" for text in row) + " |" for row in rows)
