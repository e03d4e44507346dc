"""From a file and a command line to BasicSR's option dictionary."""

import copy
import os
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from basicsr.utils import set_random_seed

from ..config.checking import check_options
from ..config.evaluation import ValOptions
from ..config.host_keys import without_host_keys
from ..config.reading import merge, read_options
from ..config.schema import Options
from ..errors import UserError
from ..models.checkpoints import Checkpoints, run_folder
from ..ranks import on_first_rank, rank, world_size
from ..registry import DATASETS, LOSSES, METRICS, MODELS, NETWORKS, Registry


@dataclass(frozen=True)
class Request:
    """This is what a command line asks for."""

    file: Path
    is_train: bool
    overrides: Sequence[str] = ()
    auto_resume: bool = False
    launcher: str = "none"
    debug: bool = False
    quiet: bool = False
    """If this is true, the console shows only warnings and a progress bar."""
    words: Sequence[str] = ()
    """These are the arguments as they were typed."""

    @property
    def opt(self) -> Path:
        """BasicSR's pipeline asks for the file under this name."""
        return self.file


def _schema_of(options: Mapping[str, Any], origin: object) -> type[Options] | None:
    """Return the schema of the options' model. BasicSR's own models have none."""
    try:
        model = MODELS[str(options.get("model_type", "ReflectionModel"))]
    except UserError as error:
        raise UserError(f"Correct the model_type of {origin}: {error}") from error
    return getattr(model, "options_class", None)


def has_schema(opt: Mapping[str, Any]) -> bool:
    """Tell whether the options' model is `ReflectionModel` or a subclass, without checking them again."""
    return _schema_of(opt, opt["name"]) is not None


def own_options(opt: Mapping[str, Any]) -> Options | None:
    """Return the checked options in BasicSR's dictionary, if its model has a schema."""
    schema = _schema_of(opt, opt["name"])
    return check_options(without_host_keys(opt), opt["name"], schema) if schema else None


def _with_debug_schedule(options: dict[str, Any]) -> dict[str, Any]:
    """Apply `--debug`. Unlike in BasicSR, a name that contains the word asks for nothing."""
    changes = {"name": f"debug_{options.get('name')}", "logger": {"print_freq": 1, "save_checkpoint_freq": 8}}
    if options.get("val"):
        changes["val"] = {"val_freq": 8}
    return merge(options, changes)


def _typed_blocks(options: Mapping[str, Any]) -> Iterator[tuple[Registry, Any]]:
    for key, block in options.items():
        if key.startswith("network_"):
            yield NETWORKS, block
    for key, block in (options.get("train") or {}).items():
        if key.endswith("_opt"):
            yield LOSSES, block
    for block in options["datasets"].values():
        yield DATASETS, block
    for block in ((options.get("val") or {}).get("metrics") or {}).values():
        yield METRICS, block


def _check_without_schema(options: dict[str, Any], request: Request) -> None:
    needed = ("name", "datasets", "network_g", *(("train", "logger") if request.is_train else ("val",)))
    missing = [key for key in needed if not options.get(key)]
    if missing:
        raise UserError(f"{request.file} lacks {', '.join(missing)}, which BasicSR needs.")
    paths = options.get("path") or {}
    if not request.is_train and not (paths.get("pretrain_network_g") and paths.get("strict_load_g", True)):
        raise UserError("A test needs path:pretrain_network_g with strict_load_g: true, or it scores random weights.")
    for registry, block in _typed_blocks(options):
        if isinstance(block, dict) and isinstance(block.get("type"), str):
            try:
                registry[block["type"]]
            except UserError as error:
                raise UserError(f"Correct {request.file}: {error}") from error


def _with_start_and_result(options: dict[str, Any], request: Request) -> dict[str, Any]:
    """In a training file, `pretrain_network_g` is the start. A test of that file says so, and adds the result."""
    start = options["path"]["pretrain_network_g"]
    checkpoints = Checkpoints(run_folder(options["name"], is_train=True))
    overridden_keys = {override.partition("=")[0].strip() for override in request.overrides}
    is_overridden = not overridden_keys.isdisjoint({"path", "path:pretrain_network_g"})
    if not (options["train"] and start) or is_overridden or Path(start[0]).absolute().parent == checkpoints.models:
        return options
    methods = {f"{options['name']} (STARTING weights)": {"weights": start, "network_g": options["network_g"]}}
    result = checkpoints.weights("best" if options["val"] else "latest")
    listed = [file for method in options["methods"].values() if method for file in method.get("weights") or ()]
    if result.exists() and result.resolve() not in {Path(file).resolve() for file in listed}:
        methods[options["name"]] = {"weights": [str(result.relative_to(Path.cwd()))]}
    return merge(options, {"path": {"pretrain_network_g": None}, "methods": methods | options["methods"]})


def resolve(request: Request) -> dict[str, Any]:
    """Return the checked options, with bases, overrides and defaults applied. A run stores these."""
    options = read_options(request.file, request.overrides)
    if request.debug:
        options = _with_debug_schedule(options)
    schema = _schema_of(options, request.file)
    if schema is None:
        _check_without_schema(options, request)
        return options
    resolved = check_options(options, request.file, schema).model_dump(mode="json")
    return resolved if request.is_train else _with_start_and_result(resolved, request)


def host_options(resolved: dict[str, Any], is_train: bool, auto_resume: bool, device: torch.device) -> dict[str, Any]:
    """Add what BasicSR's `parse_options` would, and seed the random generators."""
    opt = copy.deepcopy(resolved)
    opt.update(dist=dist.is_initialized(), rank=rank(), world_size=world_size())
    opt.update(is_train=is_train, auto_resume=auto_resume)
    opt["num_gpu"] = int(device.type == "cuda")  # More would mean DataParallel, with a larger batch than was asked for.
    if opt.get("manual_seed") is None:
        opt["manual_seed"] = on_first_rank(lambda: random.randint(1, 10000))
    set_random_seed(opt["manual_seed"] + rank())
    opt["datasets"] = {key: block for key, block in opt["datasets"].items() if block}
    if not is_train and has_schema(opt):  # BasicSR's test pipeline takes every set for a test set.
        opt["datasets"] = {key: block for key, block in opt["datasets"].items() if key.startswith("test")}
        opt["val"] = opt["val"] or ValOptions().model_dump()
    for key, dataset in opt["datasets"].items():
        dataset["phase"] = key.split("_")[0]
        if "scale" in opt:
            dataset["scale"] = opt["scale"]
    opt["path"] = paths = opt.get("path") or {}
    for block in (paths, *opt["datasets"].values()):
        block.update({key: os.path.expanduser(value) for key, value in block.items() if isinstance(value, str)})
    folder = run_folder(opt["name"], is_train)
    paths["experiments_root" if is_train else "results_root"] = paths["log"] = str(folder)
    for name in ("models", "training_states", "visualization") if is_train else ("visualization",):
        paths[name] = str(folder / name)
    return opt
