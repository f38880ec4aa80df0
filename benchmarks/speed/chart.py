"""The README's chart."""

from pathlib import Path
from statistics import median

from matplotlib.figure import Figure

_OURS, _PEER = "#4f46e5", "#a8b1c0"


def draw(
    single: dict[str, list[float]],
    batched: dict[str, list[float]],
    bleu: dict[str, float],
    minutes: float,
    file: Path,
) -> None:
    """`single` and `batched` hold seconds for a reply. Our system is the first of each."""
    panels = {
        "One reply, in ms\n(less is better)": {n: 1000 * median(s) for n, s in single.items()},
        "Replies a second,\nin batches of 64": {n: 1 / median(s) for n, s in batched.items()},
        f"BLEU within {minutes:g} minutes\nof training": bleu,
    }
    names = list(single)
    figure = Figure(figsize=(9, 2.4), layout="constrained")
    for axes, (title, values) in zip(
        figure.subplots(1, 3, sharey=True), panels.items(), strict=True
    ):
        widths = [values.get(name, 0) for name in names]
        bars = axes.barh(names, widths, 0.62, color=[_OURS] + [_PEER] * (len(names) - 1))
        labels = [f"{v:,.{int(v < 30)}f}" if v else "not trained" for v in widths]
        axes.bar_label(bars, labels, padding=4)
        axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
        axes.set(xticks=[], xlim=(0, 1.22 * max(widths)), ylim=(len(names) - 0.5, -0.5))
        axes.tick_params(length=0, pad=8)
        axes.spines[:].set_visible(False)
    figure.savefig(file, dpi=130, metadata={"Software": None})
