"""Comparing recipes over several seeds: mean, spread, and the paired difference from a baseline."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy import stats
from tabulate import tabulate

from ..files import atomic, write_text
from .tables import figure, write_csv, write_json

CONFIDENCE = 0.95


class Comparison(NamedTuple):
    recipe: str
    mean: float
    deviation: float
    difference: float
    """The mean over seeds of its score less the baseline's with the same seed."""
    low: float
    high: float
    """Student's interval of that difference."""


def compare(scores: Mapping[str, list[float]], baseline: str) -> list[Comparison]:
    rows = []
    for recipe, values in scores.items():
        differences = np.subtract(values, scores[baseline])
        centre = float(differences.mean())
        margin = float(stats.t.ppf((1 + CONFIDENCE) / 2, len(values) - 1) * stats.sem(differences))
        spread = float(np.std(values, ddof=1))
        rows.append(Comparison(recipe, float(np.mean(values)), spread, centre, centre - margin, centre + margin))
    return rows


def _plot(path: Path, scores: Mapping[str, list[float]], rows: list[Comparison], baseline: str, metric: str) -> None:
    chart = Figure((9, 1.2 + 0.45 * len(rows)), layout="constrained")
    absolute, paired = chart.subplots(1, 2, sharey=True)
    for place, row in enumerate(rows):
        own = np.array(scores[row.recipe])
        sides = (
            (absolute, own, row.mean, row.deviation),
            (paired, own - scores[baseline], row.difference, row.high - row.difference),
        )
        for axes, points, centre, margin in sides:
            axes.errorbar(centre, place, xerr=margin, fmt="s", color="black", capsize=4)
            axes.scatter(points, np.full(len(points), place + 0.2), c=range(len(points)), cmap="tab10", vmax=9, s=14)
    absolute.set_yticks(range(len(rows)), [row.recipe for row in rows], parse_math=False)
    absolute.set(xlabel=f"{metric.upper()}: mean, deviation and each seed", ylim=(len(rows) - 0.5, -0.5))
    paired.set_xlabel(f"less {baseline}: {CONFIDENCE:.0%} interval", parse_math=False)
    paired.axvline(0, color="grey", linewidth=0.8)
    with atomic(path) as partial:
        chart.savefig(partial, dpi=130)


def write_comparison(
    folder: Path, scores: Mapping[str, list[float]], baseline: str, metric: str, seeds: list[int], untouched: float
) -> str:
    """`ablation.md`, `.csv`, `.json` and `.png`. Returns the table."""
    rows = compare(scores, baseline)
    cells = [
        [row.recipe, figure(metric, row.mean), figure(metric, row.deviation)]
        + (
            ["baseline", "", ""]
            if row.recipe == baseline
            else [
                figure(metric, row.difference),
                f"{figure(metric, row.low)} to {figure(metric, row.high)}",
                "no" if row.low <= 0 <= row.high else "yes",
            ]
        )
        for row in rows
    ]
    header = ["recipe", metric.upper(), "deviation", "difference", f"{CONFIDENCE:.0%} interval", "differs"]
    table = tabulate(cells, header, "github", disable_numparse=True)
    table += f"\n\nSeeds {', '.join(map(str, seeds))}. The untouched input scores {figure(metric, untouched)}."
    write_text(folder / "ablation.md", table + "\n")
    write_csv(
        folder / "ablation.csv",
        [*Comparison._fields, *(f"seed {s}" for s in seeds)],
        ([*row, *scores[row.recipe]] for row in rows),
    )
    recipes = {row.recipe: row._asdict() | {"scores": scores[row.recipe]} for row in rows}
    write_json(
        folder / "ablation.json",
        {"metric": metric, "seeds": seeds, "baseline": baseline, "input": untouched, "recipes": recipes},
    )
    _plot(folder / "ablation.png", scores, rows, baseline, metric)
    return table
