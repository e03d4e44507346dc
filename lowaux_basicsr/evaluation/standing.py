"""What a benchmark's results were measured on, and so with what they may be compared."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..data.sets import EvaluationSet
from ..data.stores import Stored
from ..data.survey import Catalogue, Facts, benchmark_signatures, scene_numbers
from .protocols import LOWAUX, Protocol

#: SIR² Postcard names a scene by two letters, one for each postcard. Its targets alone would join several scenes.
_POSTCARD = re.compile(r"(?:.*[/-])?([a-z]{2})-\d+-m-\w+")


@dataclass(frozen=True)
class SetFacts:
    fingerprint: str
    """Of the names, the decoded pixels and the resizing."""
    scenes: list[Any]
    """For each pair, a label that retakes of its scene share."""

    @classmethod
    def of(cls, dataset: EvaluationSet, facts: Mapping[Stored, Facts]) -> "SetFacts":
        pairs = [(pair.name, facts[pair.mixed].digest, facts[pair.target].digest) for pair in dataset.pairs]
        fingerprint = hashlib.sha256(ascii([dataset.long_side, dataset.multiple, pairs]).encode()).hexdigest()[:16]
        postcards = [match[1] for pair in dataset.pairs if (match := _POSTCARD.fullmatch(pair.name))]
        by_name = len(postcards) == len(dataset)
        return cls(
            fingerprint, postcards if by_name else scene_numbers([facts[p.target].signature for p in dataset.pairs])
        )


@dataclass(frozen=True)
class Standing:
    protocol: Protocol
    sets: dict[str, SetFacts]
    departures: list[str]
    """Any of them makes the results custom."""

    @classmethod
    def of(cls, protocol: Protocol, sets: list[EvaluationSet], facts: Mapping[Stored, Facts]) -> "Standing":
        departures = protocol.departures({one.name: len(one) for one in sets})
        for one in (one for one in sets if one.name in protocol.counts):
            if one.long_side != protocol.long_sides.get(one.name):
                departures.append(f"{one.name} is shrunk to {one.long_side}")
            if protocol is LOWAUX and (strangers := _strangers(one, facts)):
                departures.append(f"{one.name} has {strangers} pairs that are not the benchmark's")
        return cls(protocol, {one.name: SetFacts.of(one, facts) for one in sets}, departures)

    @property
    def label(self) -> str:
        return f"custom ({self.protocol.name} metrics)" if self.departures else self.protocol.name

    @property
    def averaged(self) -> list[str]:
        """Sets added to a protocol's own get their rows, and leave its averages alone."""
        return [name for name in self.sets if self.departures or name in (self.protocol.counts or self.sets)]

    @property
    def fingerprint(self) -> str:
        named = sorted((name, self.sets[name].fingerprint) for name in self.averaged)
        return hashlib.sha256(ascii(named).encode()).hexdigest()[:16]

    def fingerprint_of(self, row: str) -> str:
        return self.sets[row].fingerprint if row in self.sets else self.fingerprint

    def as_record(self) -> dict[str, Any]:
        sets = {
            name: {"fingerprint": one.fingerprint, "scenes": len(set(one.scenes)), "averaged": name in self.averaged}
            for name, one in self.sets.items()
        }
        return {"protocol": self.label, "departures": self.departures, "fingerprint": self.fingerprint, "sets": sets}


def _strangers(dataset: EvaluationSet, facts: Mapping[Stored, Facts]) -> int:
    own = {name: value for name, value in benchmark_signatures().items() if name.startswith(f"{dataset.name}/")}
    inputs, targets = (Catalogue({name: own[name] for name in own if side in name}) for side in ("(input)", "(target)"))
    return sum(
        not (inputs.find(facts[pair.mixed].signature) and targets.find(facts[pair.target].signature))
        for pair in dataset.pairs
    )
