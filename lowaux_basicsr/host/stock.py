"""Options for BasicSR's own models, or another plugin's. They get the safe options and the launch, and no schema."""

from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch

from . import compat  # noqa: F401  # isort: skip
from basicsr.models.base_model import BaseModel
from basicsr.utils import check_resume
from basicsr.utils.registry import MODEL_REGISTRY
from torch.nn.parallel import DistributedDataParallel

from ..config.schema import MODEL_TYPE
from ..errors import UserError
from ..models.checkpoints import Checkpoints
from ..weights.reading import read_file
from .options import Plan, host_options


def check_stock(options: dict[str, Any], is_train: bool, origin: Path) -> None:
    kind = options.get("model_type")
    if not isinstance(kind, str) or (kind not in MODEL_REGISTRY and f"{kind}_basicsr" not in MODEL_REGISTRY):
        raise UserError(f"{origin} has model_type {kind}, which is not registered. Ours is {MODEL_TYPE}.")
    needed = ("name", "datasets", "network_g", *(("train", "logger") if is_train else ("val",)))
    if missing := [key for key in needed if not options.get(key)]:
        raise UserError(f"{origin} lacks {', '.join(missing)}, which BasicSR needs.")
    paths = options.get("path") or {}
    if not is_train and not (paths.get("pretrain_network_g") and paths.get("strict_load_g", True)):
        raise UserError("A test needs path:pretrain_network_g with strict_load_g: true, or it scores random weights.")


def _resume_state(opt: dict[str, Any]) -> dict[str, Any] | None:
    checkpoints = Checkpoints(Path(opt["path"]["experiments_root"]))
    if opt["auto_resume"] and (iterations := checkpoints.iterations()):
        opt["path"]["resume_state"] = str(checkpoints.state(iterations[-1]))
    if not opt["path"].get("resume_state"):
        return None
    read_file(Path(opt["path"]["resume_state"]))  # for its clear errors
    state: dict[str, Any] = torch.load(opt["path"]["resume_state"], "cpu", weights_only=True)
    check_resume(opt, state["iter"])
    return state


_model_to_gpu = BaseModel.model_to_device


def _model_to_device(model: Any, network: torch.nn.Module) -> Any:
    """BasicSR's own method assumes that every rank has a GPU."""
    if model.opt["dist"] and model.device.type == "cpu":
        return DistributedDataParallel(network, find_unused_parameters=model.opt.get("find_unused_parameters", False))
    return _model_to_gpu(model, network)


def plan(given: dict[str, Any], is_train: bool, auto_resume: bool, device: torch.device) -> Plan:
    opt = host_options(given, is_train, auto_resume, device)
    state = _resume_state(opt) if is_train else None
    helpers = {"load_resume_state": lambda _opt: state} if is_train else {}
    on_any_device = partial(patch.object, BaseModel, "model_to_device", _model_to_device)
    return Plan(opt, given, helpers, on_any_device, continues=state is not None)
