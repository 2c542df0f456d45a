"""Draws the page's ratios as SVG: a panel for each number of processors, with bars from 1x on a logarithmic scale.

A loss by some factor is as long as a win by it. There is no background, and each colour has a contrast of at least
3.5 to 1 with both white and near-black.
"""

import math
from xml.sax.saxutils import escape

from .part import PEERS, USUAL_PROCS
from .tables import processors
from .workloads import ratio_title

TEXT = "#767d87"
LOSS = "#e5484d"
COLOURS = dict(zip(PEERS.values(), ["#2f81f7", "#bf7000"]))

GROUPS = {"Workloads": "yardstick", "Whole programs": "programs"}  # the table of each

WIDTH = 880
NAMES_WIDTH = 125
LABEL_WIDTH = 42
PANEL_GAP = 16
TOP = 80
BAR = 10
ROW_GAP = 5
HEADING = 26


def text(x, y, words, colour=TEXT, size=12, anchor="start", bold=False):
    style = f'fill="{colour}" font-size="{size}" text-anchor="{anchor}"' + (' font-weight="bold"' if bold else "")
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def box(x, y, width, height, colour, opacity=1):
    place = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
    return f'<rect {place} fill="{colour}" opacity="{opacity}"/>'


class Panel:
    """The horizontal scale of one number of processors. It spans the powers of 4 around `ratios`."""

    def __init__(self, left, width, ratios):
        self.left = left
        self.lowest = min(math.floor(math.log(min(ratios), 4)), -1)
        self.highest = max(math.ceil(math.log(max(ratios), 4)), 1)
        self.step = (width - LABEL_WIDTH) / (self.highest - self.lowest)

    def x(self, ratio):
        return self.left + (math.log(ratio, 4) - self.lowest) * self.step

    def frame(self, title, bottom):
        yield text(self.x(1), TOP - 24, title, size=13, anchor="middle", bold=True)
        yield box(self.left, TOP, self.x(1) - self.left, bottom - TOP, LOSS, 0.08)
        yield text(self.x(1) - 6, TOP + 17, "slower", LOSS, anchor="end")
        yield text(self.x(1) + 6, TOP + 17, "faster")
        for power in range(self.lowest, self.highest + 1):
            x = self.x(4**power)
            yield box(x - 0.5, TOP, 1, bottom - TOP, TEXT, 1 if power == 0 else 0.2)
            yield text(x, TOP - 6, f"{4**power}x" if power >= 0 else f"1/{4**-power}", size=11, anchor="middle")

    def bar(self, y, ratio, colour):
        if not ratio:
            return
        start, end = sorted([self.x(1), self.x(ratio)])
        yield box(start, y, end - start, BAR - 1, colour)
        lost = ratio < 1
        label = f"{ratio:.{2 if lost else 1 if ratio < 10 else 0}f}x"
        yield text(end + 4, y + BAR - 1.5, label, LOSS if lost else colour, size=10, bold=lost)


def read_ratios(table):
    """found[row][peer] holds a ratio, or None, for each of USUAL_PROCS. A row leaves out a peer that lacks it."""
    header, *rows = table
    found = {}
    for row in rows:
        if row[0].startswith("`"):  # the others are means
            name, cells = row[0].split("`")[1], dict(zip(header, row))
            found[name + " (memory)" * (name == "parked")] = {
                title: [None if each == "-" else float(each[:-1].replace(",", "")) for each in ratios.split(" / ")]
                for peer, title in PEERS.items()
                if (ratios := cells.get(ratio_title(peer), "-")) != "-"
            }
    return found


def draw(tables):
    """`tables` is what page.read returns, so the chart and the page cannot differ."""
    groups = {heading: read_ratios(tables[name]) for heading, name in GROUPS.items()}
    peers = list(COLOURS)
    rows = [row for group in groups.values() for row in group.values()]
    ratios = [1, *(ratio for row in rows for series in row.values() for ratio in series if ratio)]
    width = (WIDTH - NAMES_WIDTH) / len(USUAL_PROCS)
    panels = [Panel(NAMES_WIDTH + index * width, width - PANEL_GAP, ratios) for index in range(len(USUAL_PROCS))]

    bars, y = [], TOP
    for heading, group in groups.items():
        bars.append(text(0, y + 17, heading, size=13, bold=True))
        y += HEADING
        for name, row in group.items():
            bars.append(text(NAMES_WIDTH - 8, y + len(row) * BAR / 2 + 3.5, name, anchor="end"))
            for peer, series in row.items():
                for panel, ratio in zip(panels, series):
                    bars += panel.bar(y, ratio, COLOURS[peer])
                y += BAR
            y += ROW_GAP

    title = "weft's speed relative to " + " and ".join(peers)
    shapes = [f"<title>{escape(title)}</title>", text(0, 20, title, size=16, bold=True)]
    for index, peer in enumerate(peers):
        x = WIDTH - 130 * (len(peers) - index)
        shapes += [box(x, 10, BAR, BAR, COLOURS[peer]), text(x + 15, 19, f"against {peer}")]
    for panel, count in zip(panels, USUAL_PROCS):
        shapes += panel.frame(processors([count]), y)
    size = f'width="{WIDTH}" height="{y}" viewBox="0 0 {WIDTH} {y}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img" font-family="Helvetica, Arial, sans-serif">'
    return "\n".join([opening, *shapes, *bars, "</svg>\n"])
