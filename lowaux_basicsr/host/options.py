"""BasicSR's option dictionary: what its `parse_options` would add to the file's own keys."""

import copy
import os
import random
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist

from . import compat  # noqa: F401  # isort: skip
from basicsr.utils import set_random_seed

from ..config.reading import merge
from ..ranks import on_first_rank, rank, world_size
from .model import HostOptions


@dataclass
class Plan:
    """A run that has passed its checks."""

    opt: HostOptions
    resolved: dict[str, Any]
    """The options to store with it."""
    helpers: dict[str, Any]
    """What replaces the pipeline's helpers of these names."""
    context: Callable[[], AbstractContextManager[Any]]
    """Entered once its folders are there."""
    continues: bool = False
    """Whether it goes on in its folder, instead of archiving that."""
    notices: list[str] = field(default_factory=list)


def with_debug_schedule(options: dict[str, Any]) -> dict[str, Any]:
    """What `--debug` asks for. Unlike in BasicSR, a name that contains the word asks for nothing."""
    changes = {"name": f"debug_{options.get('name')}", "logger": {"print_freq": 1, "save_checkpoint_freq": 8}}
    debugged: dict[str, Any] = merge(options, changes | ({"val": {"val_freq": 8}} if options.get("val") else {}))
    return debugged


def run_folder(name: str, is_train: bool) -> Path:
    return Path.cwd() / ("experiments" if is_train else "results") / name


def host_options(options: dict[str, Any], is_train: bool, auto_resume: bool, device: torch.device) -> HostOptions:
    """Also seeds the random generators."""
    opt = HostOptions(copy.deepcopy(options))
    opt.update(
        dist=dist.is_initialized(), rank=rank(), world_size=world_size(), is_train=is_train, auto_resume=auto_resume
    )
    opt["num_gpu"] = int(device.type == "cuda")  # more would mean DataParallel, with a larger batch than was asked for
    if opt.get("manual_seed") is None:
        opt["manual_seed"] = on_first_rank(lambda: random.randint(1, 10000))
    set_random_seed(opt["manual_seed"] + rank())
    for key, dataset in opt["datasets"].items():
        dataset["phase"] = key.split("_")[0]
        dataset.update({"scale": opt["scale"]} if "scale" in opt else {})
    opt["path"] = paths = opt.get("path") or {}
    for block in (paths, *opt["datasets"].values()):
        block.update({key: os.path.expanduser(value) for key, value in block.items() if isinstance(value, str)})
    folder = run_folder(opt["name"], is_train)
    paths.update({"experiments_root" if is_train else "results_root": str(folder), "log": str(folder)})
    for name in ("models", "training_states", "visualization") if is_train else ("visualization",):
        paths[name] = str(folder / name)
    return opt
