"""Runs BasicSR's own train and test pipelines, with some of their helpers replaced for as long as they run."""

import importlib
import logging
import os
from argparse import Namespace
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from torch.utils.data import DataLoader

from . import compat  # noqa: F401  # isort: skip
from basicsr.models.base_model import BaseModel

from ..config.checking import check_options
from ..config.reading import read_options
from ..config.schema import MODEL_TYPE, Options, ValOptions
from ..data.epoch import apportion
from ..models.preflight import prepare_benchmark, prepare_training
from ..models.training import Training
from ..ranks import world_size
from . import folders, logs, stock
from .launch import all_gpus_hint, process_group
from .loaders import training_loader
from .model import HostOptions, ReflectionModel
from .options import host_options, run_folder, with_debug_schedule
from .registry import register

Helpers = dict[str, Any]


def _nothing(*_arguments: object) -> None:
    """For helpers whose work `folders.set_up` has done."""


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


def _training_helpers(training: Training) -> Helpers:
    def tensorboard(opt: HostOptions) -> Any:
        training.hook.tensorboard = logs.open_tensorboard(opt, training.iteration)
        return training.hook.tensorboard

    state = {"iter": training.iteration, "epoch": training.epoch_of(training.iteration)} if training.iteration else None
    return {
        "load_resume_state": lambda _opt: state,
        "create_train_val_dataloader": partial(_loaders, training),
        "init_tb_loggers": tensorboard,
    }


def _prepare(
    options: Options, args: Namespace, is_train: bool, device: torch.device, notices: list[str]
) -> tuple[HostOptions, Helpers]:
    folder, plain = run_folder(options.name, is_train), options.model_dump(mode="json")
    plain["datasets"] = {key: block for key, block in plain["datasets"].items() if is_train or key.startswith("test")}
    if not is_train:
        plain["val"] = (options.val or ValOptions()).model_dump()
        benchmark = prepare_benchmark(options, folder, device, notices)
        opt, sets = host_options(plain, is_train, False, device), {one.name: one for one in benchmark.sets}
        opt.run = benchmark
        return opt, {"build_dataset": lambda block: sets[block["name"]], "build_model": ReflectionModel}
    training = prepare_training(options, folder, device, args.auto_resume, notices)
    if device.type == "cuda" and world_size() == 1 and (visible := torch.cuda.device_count()) > 1:
        script = os.path.relpath(Path(__file__).parents[1] / "train.py")
        notices.append(all_gpus_hint(visible, training.dataset.options.effective_batch_size, script, args.given))
    opt = host_options(plain, is_train, args.auto_resume, device)
    opt.run = training
    return opt, {**_training_helpers(training), "build_model": ReflectionModel}


def run_pipeline(args: Namespace, is_train: bool) -> None:
    """`args` has the fields of BasicSR's command line, and the words that were typed as `given`."""
    register()
    given = read_options(args.opt, args.force_yml)
    given = with_debug_schedule(given) if args.debug else given
    options = check_options(given, args.opt) if given.get("model_type", MODEL_TYPE) == MODEL_TYPE else None
    if options is None:
        stock.check_stock(given, is_train, args.opt)
    args.auto_resume |= int(os.environ.get("TORCHELASTIC_RESTART_COUNT", 0)) > 0
    notices: list[str] = []
    with ExitStack() as stack:
        num_gpu, port = (
            (options.num_gpu if options else given.get("num_gpu", "auto")),
            given.get("dist_params", {}).get("port"),
        )
        device = stack.enter_context(process_group(args.launcher, num_gpu, port))
        if options:
            opt, helpers = _prepare(options, args, is_train, device, notices)
        else:
            opt = host_options(given, is_train, args.auto_resume, device)
            state = stock.stock_resume_state(opt) if is_train else None
            helpers = {"load_resume_state": lambda _opt: state} if is_train else {}
            stack.enter_context(patch.object(BaseModel, "model_to_device", stock.model_to_device))

        stack.enter_context(folders.exclusive(Path(opt["path"]["log"])))
        resuming = is_train and helpers["load_resume_state"](opt) is not None
        folders.set_up(opt, resuming, options.model_dump(mode="json") if options else given, args.opt.name)
        helpers |= {"parse_options": lambda *_, **__: (opt, args), "make_exp_dirs": _nothing}
        helpers["get_root_logger"] = partial(logs.open_log, notices)
        if is_train:
            helpers |= {"copy_opt_file": _nothing, "mkdir_and_rename": _nothing, "MessageLogger": logs.ProgressLogger}
        if options and isinstance(opt.run, Training):
            stack.enter_context(opt.run.stop.on_signals())
        elif options and (writer := logs.open_tensorboard(opt)):
            opt.run.hook.tensorboard = stack.enter_context(writer)

        module = importlib.import_module("basicsr.train" if is_train else "basicsr.test")
        stack.enter_context(patch.multiple(module, **helpers))
        (module.train_pipeline if is_train else module.test_pipeline)(str(Path.cwd()))
