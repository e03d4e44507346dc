"""Our own training and test runs, prepared in full and then handed to BasicSR's pipelines."""

import logging
import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import DataLoader

from ..config.schema import Options, ValOptions
from ..data.epoch import apportion
from ..models.preflight import prepare_benchmark, prepare_training
from ..models.training import Training
from ..ranks import world_size
from .launch import all_gpus_hint
from .loaders import training_loader
from .logs import open_tensorboard
from .model import HostOptions, ReflectionModel
from .options import Plan, host_options, run_folder


def _loaders(training: Training, _opt: HostOptions, logger: logging.Logger) -> tuple[Any, ...]:
    dataset, trainer, total = training.dataset, training.trainer, training.trainer.options.total_iter
    counts = zip(dataset.sources, apportion(len(dataset), dataset.shares), strict=True)
    logger.info("An epoch has %d samples: %s.", len(dataset), ", ".join(f"{n} {source.name}" for source, n in counts))
    logger.info(
        "%s parameters; batches of %d over %d rank(s) on %s, in %s.",
        f"{sum(parameter.numel() for parameter in trainer.network.parameters()):,}",
        *(dataset.options.effective_batch_size, world_size(), trainer.device.type, "bf16" if trainer.bf16 else "fp32"),
    )
    torch.backends.cudnn.benchmark = trainer.options.cudnn_benchmark  # the pipeline has just forced it on
    return *training_loader(training), [DataLoader(one) for one in training.sets], training.epoch_of(total), total


@contextmanager
def _running(opt: HostOptions) -> Iterator[None]:
    run = opt.run
    resumed_at, signals = (run.iteration, run.stop.on_signals()) if isinstance(run, Training) else (0, nullcontext())
    with open_tensorboard(opt, resumed_at) or nullcontext() as run.hook.tensorboard, signals:
        yield


def plan_training(options: Options, args: Namespace, device: torch.device) -> Plan:
    notices: list[str] = []
    training = prepare_training(options, run_folder(options.name, is_train=True), device, args.auto_resume, notices)
    if device.type == "cuda" and world_size() == 1 and (visible := torch.cuda.device_count()) > 1:
        script = os.path.relpath(Path(__file__).parents[1] / "train.py")
        notices.append(all_gpus_hint(visible, training.dataset.options.effective_batch_size, script, args.given))
    resolved = options.model_dump(mode="json")
    opt = host_options(resolved, True, args.auto_resume, device)
    opt.run = training
    state = {"iter": training.iteration, "epoch": training.epoch_of(training.iteration)} if training.iteration else None
    helpers = {
        "load_resume_state": lambda _opt: state,
        "init_tb_loggers": lambda _opt: training.hook.tensorboard,
        "create_train_val_dataloader": partial(_loaders, training),
        "build_model": ReflectionModel,
    }
    return Plan(opt, resolved, helpers, partial(_running, opt), training.continues, notices)


def plan_test(options: Options, device: torch.device) -> Plan:
    notices: list[str] = []
    benchmark = prepare_benchmark(options, run_folder(options.name, is_train=False), device, notices)
    resolved, sets = options.model_dump(mode="json"), {one.name: one for one in benchmark.sets}
    tested = {key: resolved["datasets"][key] for key in options.datasets.sets("test")}
    val = (options.val or ValOptions()).model_dump()
    opt = host_options(resolved | {"datasets": tested, "val": val}, False, False, device)
    opt.run = benchmark
    helpers = {"build_dataset": lambda block: sets[block["name"]], "build_model": ReflectionModel}
    return Plan(opt, resolved, helpers, partial(_running, opt), notices=notices)
