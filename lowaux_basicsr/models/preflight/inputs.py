"""What training and testing both open: files, and evaluation sets."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...config.checking import missing_files
from ...config.schema import Options
from ...data import DATASETS
from ...data.demo import write_demo_data
from ...data.sets import EvaluationSet, resizing_steps
from ...data.stores import Stored
from ...data.survey import Facts, Survey
from ...errors import UserError, listing
from ...evaluation.averaging import MACRO, WEIGHTED
from ...evaluation.protocols import PROTOCOLS
from ...ranks import on_first_rank


def require_files(options: Options, blocks: Mapping[str, Any]) -> None:
    """All paths within `blocks`, which are keyed by their place in the options."""
    if options.demo_data:
        folder = Path(options.demo_data).expanduser()
        on_first_rank(lambda: None if folder.exists() else write_demo_data(folder))
    if missing := [line for key, block in blocks.items() for line in missing_files(block, key)]:
        raise UserError(listing("These files are missing:", missing, most=100))


def open_sets(options: Options, phase: str) -> tuple[list[EvaluationSet], dict[Stored, Facts]]:
    """The `val` or `test` sets, with every picture checked. Test sets are resized as the protocol says."""
    sets: list[EvaluationSet] = []
    for block in options.datasets.sets(phase).values():
        dataset = DATASETS[block.type](block.model_dump())
        assert isinstance(dataset, EvaluationSet)
        if phase == "test":
            protocol = PROTOCOLS[options.protocol]
            dataset.long_side, dataset.multiple = (
                block.long_side or protocol.long_sides.get(block.name),
                protocol.multiple,
            )
        sets.append(dataset)
    facts = Survey(exact=True).pairs([pair for dataset in sets for pair in dataset.pairs])
    for one in sets:
        one.sizes = {p.name: resizing_steps(facts[p.target].size, one.long_side, one.multiple)[-1] for p in one.pairs}
    return sets, facts


def require_distinct_names(sets: list[EvaluationSet]) -> None:
    counts = Counter([MACRO, WEIGHTED, *(one.name for one in sets)])
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise UserError(
            f"The set name {repeated[0]} is taken. Give each set its own, other than {MACRO} and {WEIGHTED}."
        )
