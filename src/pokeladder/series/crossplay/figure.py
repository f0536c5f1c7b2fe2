"""A cross-play's ratings and win rates, at the width of a printed page and legible in grey."""

import io
import re
from bisect import bisect

import numpy as np
from matplotlib import font_manager, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.textpath import TextToPath
from matplotlib.ticker import MaxNLocator

from pokeladder.series.crossplay.markup import within_a_font
from pokeladder.series.crossplay.summary import Summary
from pokeladder.series.plot import INK

WIDTH_INCHES = 6.8
NAME_POINTS = 125
# With more agents a cell has no room for its number.
MOST_WITH_NUMBERS = 20
STYLE = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.linewidth": 0.6,
    "text.parse_math": False,
    # Publishers refuse the default, Type 3.
    "pdf.fonttype": 42,
}


def figure_files(summary: Summary) -> dict[str, bytes]:
    """By suffix."""
    # The user's own matplotlibrc might send the names to TeX.
    with style.context(["default", STYLE]):
        figure, files = _figure(summary), {}
        for suffix, metadata in (("pdf", {"CreationDate": None}), ("png", {})):
            figure.savefig(file := io.BytesIO(), format=suffix, dpi=300, metadata=metadata)
            files[suffix] = file.getvalue()
    return files


def _figure(summary: Summary) -> Figure:
    may_wrap = (count := len(summary.agents)) <= MOST_WITH_NUMBERS
    names = [f"{_fitted(a.name, may_wrap)} ({n})" for n, a in enumerate(summary.agents, 1)]
    is_wrapped = any("\n" in name for name in names)
    row_inches = 0.3 if is_wrapped or count <= 6 else 0.24 if may_wrap else 0.16
    figure = Figure(figsize=(WIDTH_INCHES, 0.65 + row_inches * count), layout="constrained")
    widths = [1, min(0.15 * count, 1.7 if count <= 14 else 2.4)]
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=widths)
    _ratings(left, summary)
    _win_rates(right, summary)
    left.set_yticks(range(count), names, linespacing=1)
    left.set_ylim(count - 0.5, -0.5)
    return figure


def _fitted(name: str, may_wrap: bool) -> str:
    """On two lines at most, broken after a sign if it can be. A name's two ends say most."""
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    name = within_a_font(name, lambda letter: font.get_char_index(ord(letter)))
    room = NAME_POINTS if may_wrap else NAME_POINTS / 2
    if _room_for(name, NAME_POINTS) == len(name):
        return name
    head, tail = _room_for(name, room), len(name) - _room_for(name[::-1], room - 15)
    if not may_wrap or tail > head:
        return name[: head - 1] + "…" + "\n" * may_wrap + name[tail:]
    signs = (sign.end() for sign in re.finditer(r"[\W_]", name))
    cut = max((place for place in signs if tail <= place <= head), default=(head + tail) // 2)
    return f"{name[:cut].rstrip()}\n{name[cut:]}"


def _room_for(text: str, points: float) -> int:
    """How many of its letters fit."""
    measure, font = TextToPath().get_text_width_height_descent, font_manager.FontProperties()
    return bisect(range(1, len(text) + 1), points, key=lambda n: measure(text[:n], font, False)[0])


def _ratings(axes: Axes, summary: Summary) -> None:
    axes.axvline(1500, color="0.55", linewidth=0.6, linestyle="--")
    for place, row in enumerate(summary.ratings):
        if row["rating"] is None:
            axes.text(0.02, place, "unrated", transform=axes.get_yaxis_transform(), va="center")
        elif row["name"] == summary.anchor:
            axes.plot(row["rating"], place, "D", color=INK, markerfacecolor="white", markersize=4)
        else:
            reaches = [[row["rating"] - row["low"]], [row["high"] - row["rating"]]]
            axes.errorbar(
                row["rating"], place, xerr=reaches, fmt="o", color=INK, ms=3.5, lw=1, capsize=2
            )
    axes.set(title="Rating and 95% interval", xlabel="Elo scale; ◇ is the anchor")
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 2.5, 5, 10], integer=True))
    axes.grid(axis="y", color="0.92", linewidth=0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)


def _win_rates(axes: Axes, summary: Summary) -> None:
    rates = 100 * np.array(summary.matrix(), float)
    count = len(rates)
    edges, size = np.arange(count + 1) - 0.5, 8 if count <= 8 else 7 if count <= 12 else 5.5
    mesh = axes.pcolormesh(
        edges, edges, rates, cmap="Blues", vmin=0, vmax=100, edgecolors="white", linewidth=0.5
    )
    if count > MOST_WITH_NUMBERS:
        axes.figure.colorbar(mesh, aspect=60)
    else:
        for (row, column), rate in np.ndenumerate(rates):
            shown, ink = "\u2013" if np.isnan(rate) else f"{rate:.0f}", "w" if rate > 62 else "k"
            axes.text(column, row, shown, ha="center", va="center", color=ink, size=size)
    ticks = range(0, count, 1 if count <= MOST_WITH_NUMBERS else 5)
    axes.set_xticks(ticks, [str(place + 1) for place in ticks], size=size)
    axes.set(title="Win rate, %", xlabel="Opponent")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
