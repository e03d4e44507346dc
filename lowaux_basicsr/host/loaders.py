"""The training loader. It deals out sample counters, and the dataset derives everything else from them."""

import os
from collections.abc import Iterator
from typing import Any

import cv2
import torch
from torch.utils.data import DataLoader, Dataset, Sampler

from ..data import SceneBalancedMixedDataset
from ..errors import UserError
from ..models.training import Training
from ..ranks import rank, world_size


class CounterSampler(Sampler[range]):
    """This rank's counters for each iteration that starts within an epoch and is still to do."""

    def __init__(self, batch: int, epoch_size: int, done: int, total: int, rank: int, ranks: int) -> None:
        self.batch, self.epoch_size, self.to_do = batch, epoch_size, range(done, total)
        self.share, self.offset = batch // ranks, rank * batch // ranks
        self.iterations = range(0)

    def set_epoch(self, epoch: int) -> None:
        first, end = (-(-number * self.epoch_size // self.batch) for number in (epoch, epoch + 1))
        self.iterations = range(max(first, self.to_do.start), min(end, self.to_do.stop))

    def __iter__(self) -> Iterator[range]:
        for iteration in self.iterations:
            start = iteration * self.batch + self.offset
            yield range(start, start + self.share)


class Batches(Dataset[dict[str, Any]]):
    """A bad picture comes back as a message, so that all ranks can save and stop together."""

    def __init__(self, dataset: SceneBalancedMixedDataset) -> None:
        self.dataset = dataset

    def __getitem__(self, counters: range) -> dict[str, Any]:
        try:
            samples = [self.dataset[counter] for counter in counters]
        except UserError as error:
            return {"error": str(error)}
        # Stacking channels-last copies whole rows, and is the layout that the networks use.
        return {
            key: torch.stack([sample[key].permute(1, 2, 0) for sample in samples]).permute(0, 3, 1, 2)
            for key in samples[0]
        }


def _start_worker(_number: int) -> None:
    cv2.setNumThreads(0)
    if hasattr(os, "setpgrp"):
        os.setpgrp()  # Ctrl-C and torchrun signal the whole group, and the trainer needs its workers until it has saved


def training_loader(training: Training) -> tuple[DataLoader[Any], CounterSampler]:
    options, total = training.dataset.options, training.trainer.options.total_iter
    sampler = CounterSampler(
        options.effective_batch_size, options.epoch_size, training.iteration, total, rank(), world_size()
    )
    workers = min(options.num_worker_per_gpu, os.cpu_count() or 1)
    loader = DataLoader(
        Batches(training.dataset),
        batch_size=None,
        sampler=sampler,
        num_workers=workers,
        worker_init_fn=_start_worker,
        persistent_workers=workers > 0,
        pin_memory=training.trainer.device.type == "cuda",
    )
    return loader, sampler
