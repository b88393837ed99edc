"""Learning curves."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from peis_components.learning.evaluation import Result

MARK = b"Software\0peis"  # as it stands in a PNG of ours


def draw_curves(results: Mapping[str, Result], steps: int, title: str, measure: str, path: Path) -> None:
    figure = Figure(figsize=(8.5, 4.6), layout="constrained")
    axes = figure.subplots()
    for index, (name, result) in enumerate(results.items()):
        mean = 100 * result.scores.mean(axis=0)
        label = f"{name}: {100 * result.score:.1f}%"
        error = 100 * result.scores.std(axis=0) / max(1, len(result.scores) - 1) ** 0.5
        line = "--" if result.is_supervised else "-"
        style = line if len(mean) > 1 else "x"
        axes.plot(steps * result.progress, mean, style, color=f"C{index}", label=label, clip_on=False)
        axes.fill_between(
            steps * result.progress, mean - error, mean + error, color=f"C{index}", alpha=0.15, linewidth=0
        )
    axes.axvline(steps / 2, color="grey", linestyle=":", label="the paper's phase 2 starts")
    axes.set(xlabel="training steps, in two shuffled epochs", ylabel=f"{measure} on unseen objects, %", xlim=(0, steps))
    axes.set_ylim(top=min(101, axes.get_ylim()[1]))
    axes.set_title(title, parse_math=False, loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    figure.legend(loc="outside right center", frameon=False, fontsize=9)
    figure.savefig(path, dpi=110, format="png", metadata={"Software": "peis"})
