"""An experiment's findings as one picture."""

import io

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pokeladder.series.findings import Findings

INK = "#2b5fa8"


def plot(found: Findings) -> bytes:
    """A PNG."""
    figure = Figure(figsize=(12, 3.6), layout="constrained")
    title = f"{found.team} against {found.opponent}: {found.deals * 2} games a mode"
    figure.suptitle(title, parse_math=False)
    rates, gaps, tokens = figure.subplots(1, 3)
    _intervals(rates, {r.mode: (r.win_rate, r.low, r.high) for r in found.modes}, 50)
    rates.set(title="Win rate, with its 95% interval", xlabel="%", xlim=(-2, 102))
    paired = {f"{d.mode} - {d.other}": (d.difference, d.low, d.high) for d in found.differences}
    _intervals(gaps, paired, 0)
    gaps.set(title="Paired differences", xlabel="percentage points")
    counts = [row.tokens_per_game for row in found.modes]
    bars = tokens.barh([row.mode for row in found.modes], [n or 0 for n in counts], 0.5, color=INK)
    tokens.bar_label(bars, ["unknown" if n is None else f"{n:,.0f}" for n in counts], padding=3)
    tokens.set(title="Tokens a battle", xticks=[], xlim=(0, 1.25 * max(n or 1 for n in counts)))
    for axes, rows in ((rates, len(counts)), (gaps, len(paired) or 1), (tokens, len(counts))):
        axes.set_ylim(rows - 0.5, -0.5)
        axes.spines[["top", "right"]].set_visible(False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()


def _intervals(axes: Axes, rows: dict[str, tuple[float, float, float]], level: float) -> None:
    axes.axvline(level, color="#999999", linewidth=0.8, linestyle="--")
    for place, (value, low, high) in enumerate(rows.values()):
        axes.plot([100 * low, 100 * high], [place, place], color=INK)
        axes.plot(100 * value, place, "o", color=INK)
    axes.set_yticks(range(len(rows)), list(rows))
