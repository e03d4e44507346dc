"""All of a run's checks without the run. It goes on after a fault, so as to report as many as it can."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import torch

from ...config.schema import Options
from ...data.alignment import LARGEST_SHIFT, LONG_SIDE, shift
from ...data.epoch import apportion
from ...data.sets import EvaluationSet, SyntheticSet
from ...data.stores import Pair
from ...errors import UserError, listing
from ...ranks import READING_THREADS, sharded_map
from . import benchmark, training


@dataclass
class Audit:
    facts: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    """What a run would get past."""
    faults: list[str] = field(default_factory=list)
    """What would stop it."""

    @contextmanager
    def attempt(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self.faults.append(str(error))

    def alignment(self, name: str, pairs: list[Pair]) -> None:
        shifts = sharded_map(shift, pairs, f"Aligning {name}", READING_THREADS)
        if moved := [
            f"{pair.mixed}: {size:.1f}" for pair, size in zip(pairs, shifts, strict=True) if size > LARGEST_SHIFT
        ]:
            heading = f"{name}: {len(moved)} pairs look misaligned, by this many pixels at a long side of {LONG_SIDE}:"
            self.notices.append(listing(heading, moved))

    def sets(self, kind: str, sets: list[EvaluationSet]) -> None:
        for one in sets:
            self.facts.append(f"{kind} set {one.name}: {len(one)} pairs")
            self.alignment(one.name, [] if isinstance(one, SyntheticSet) else one.pairs)

    def training(self, options: Options) -> None:
        training.require_training_files(options)
        with self.attempt():
            network, _ = training.open_network(options)
            trained = sum(parameter.numel() for group in network.parameter_groups().values() for parameter in group)
            self.facts.append(f"network {type(network).__name__}: its weights fit; {trained:,} parameters train")
        with self.attempt():
            training.open_loss(options)
        dataset, sets = training.open_training_data(options, self.notices)
        for source, count in zip(dataset.sources, apportion(len(dataset), dataset.shares), strict=True):
            self.facts.append(f"source {source.name}: {source}; {count} samples an epoch")
            self.alignment(source.name, source.real_pairs())
        self.sets("validation", sets)

    def benchmark(self, options: Options) -> None:
        wanted = benchmark.wanted_methods(options, self.notices)
        sets: list[EvaluationSet] = []
        with self.attempt():
            sets, standing = benchmark.open_test_sets(options, self.notices)
            self.sets("test", sets)
            self.facts.append(f"protocol {standing.label}; data {standing.fingerprint}")
        for name, method in wanted.items():
            with self.attempt():
                benchmark.open_method(method, sets, torch.device("cpu"))
                self.facts.append(f"method {name}: loads")


def audit(options: Options) -> Audit:
    """Of training, if the options describe any; else of the test."""
    findings = Audit()
    with findings.attempt():
        (findings.training if options.train else findings.benchmark)(options)
    return findings
