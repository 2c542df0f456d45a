"""Figures as text, and Markdown tables. None stands for a figure that is missing."""

import statistics


def number(value):
    return None if value is None else f"{value:,.{0 if value >= 100 else 1}f}"


def times(ratio):
    return None if ratio is None else f"{ratio:,.2f}x"


def quotient(dividend, divisor):
    return dividend / divisor if dividend and divisor else None


def mean(ratios):
    """The geometric mean, which is missing if any ratio is: leaving out a failure would flatter it."""
    ratios = list(ratios)
    return statistics.geometric_mean(ratios) if ratios and all(ratios) else None


def cell(texts):
    """One text per number of processors, with a dash for each that is missing."""
    texts = list(texts)
    return " / ".join(text or "-" for text in texts) if any(texts) else "-"


def print_heading(title, procs):
    plural = "" if procs == [1] else "s"
    print(f"\n## {title}, at {' / '.join(map(str, procs))} processor{plural}")


def print_table(header, rows):
    print()
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(text or "-" for text in row) + " |")
