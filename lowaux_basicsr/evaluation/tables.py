"""Results as text, CSV and JSON."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tabulate import tabulate

from ..files import write_text
from .averaging import Average
from .evaluator import ImageResult
from .metrics import METRICS
from .standing import Standing

FORMAT_VERSION = 1
DECIMALS = {"psnr": 3, "ssim": 4, "ncc": 4, "lmse": 6}
Summary = Mapping[str, Mapping[str, Average]]


def figure(metric: str, value: float | None) -> str:
    return "" if value is None else f"{value:.{DECIMALS[metric]}f}"


def remarks(average: Average) -> str:
    parts = [f"{count} without {metric.upper()}" for metric, count in average.undefined.items() if count]
    return ", ".join(parts + [f"{average.flagged} with pooled or capped PSNR"] * bool(average.flagged))


def as_text(summary: Summary, notes: Mapping[str, str]) -> str:
    rows = [
        [method, name, one.count, *(figure(metric, one.means[metric]) for metric in METRICS), remarks(one)]
        for method, averages in summary.items()
        for name, one in averages.items()
    ]
    table = tabulate(rows, ["method", "set", "count", *map(str.upper, METRICS), ""], disable_numparse=True)
    return "\n".join([table, *(f"{method}: {note}" for method, note in notes.items() if note)])


def as_record(average: Average) -> dict[str, Any]:
    return {"count": average.count, **average.means, "undefined": average.undefined, "flagged": average.flagged}


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_text(path, json.dumps({"format_version": FORMAT_VERSION, **content}, indent=1, allow_nan=False) + "\n")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell for cell in row]
        for row in [header, *rows]
    )
    write_text(path, text.getvalue())


def write_results(
    folder: Path,
    results: list[ImageResult],
    summary: Summary,
    notes: Mapping[str, str],
    standing: Standing | None = None,
    **facts: Any,
) -> None:
    """`per_image.csv`, `summary.csv` and, last of all, `results.json`, which holds both. A test has a `standing`."""

    def provenance(dataset: str) -> list[str]:
        return [standing.label, standing.fingerprint_of(dataset)] if standing else ["validation", ""]

    header = ["method", "dataset", "image", *METRICS, "flag", "under", "over"]
    images = [[*result[:3], *result.scores, result.under, result.over] for result in results]
    sources = {name: provenance(name) for averages in summary.values() for name in averages}
    rows = ([*row, *sources[result.dataset]] for row, result in zip(images, results, strict=True))
    write_csv(folder / "per_image.csv", [*header, "protocol", "data"], rows)
    write_csv(
        folder / "summary.csv",
        ["method", "dataset", "count", *METRICS, "remarks", "note", "protocol", "data"],
        (
            [method, name, one.count, *one.means.values(), remarks(one), notes.get(method, ""), *sources[name]]
            for method, averages in summary.items()
            for name, one in averages.items()
        ),
    )
    methods = {
        method: {"note": notes.get(method, ""), "averages": {name: as_record(one) for name, one in averages.items()}}
        for method, averages in summary.items()
    }
    facts |= standing.as_record() if standing else {}
    records = [dict(zip(header, row, strict=True)) for row in images]
    write_json(folder / "results.json", {**facts, "methods": methods, "images": records})
