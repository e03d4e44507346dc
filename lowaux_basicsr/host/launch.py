"""Devices and process groups: gloo on CPUs, NCCL on GPUs, one device a process."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
import torch.distributed as dist

from . import compat  # noqa: F401  # isort: skip
from basicsr.utils.dist_util import _init_dist_slurm

from ..errors import UserError


def choose_device(num_gpu: int | str) -> torch.device:
    visible, local_rank = torch.cuda.device_count(), int(os.environ.get("LOCAL_RANK", 0))
    if num_gpu == 0 or (num_gpu == "auto" and not visible):
        return torch.device("cpu")
    if local_rank >= visible:
        raise UserError(
            f"Process {local_rank} finds no GPU of its own among {visible}. "
            "Start no more processes than GPUs, or use the CPU with --force_yml num_gpu=0."
        )
    return torch.device("cuda", local_rank)


@contextmanager
def process_group(launcher: str, num_gpu: int | str, port: int | None = None) -> Iterator[torch.device]:
    """Join the run's other processes, which torchrun's variables reveal whatever `--launcher` says."""
    if launcher == "pytorch" and "RANK" not in os.environ:
        raise UserError("--launcher pytorch needs a start through `python -m torch.distributed.run`.")
    device = choose_device(num_gpu)
    if launcher == "slurm":
        _init_dist_slurm("nccl", port)
        device = choose_device(num_gpu)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if launcher == "pytorch" or (launcher == "none" and int(os.environ.get("WORLD_SIZE", 1)) > 1):
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield device
    finally:
        if dist.is_initialized():
            dist.destroy_process_group()


def all_gpus_hint(visible: int, batch: int, script: str, arguments: Sequence[str]) -> str:
    """The command for a lone process's other GPUs."""
    usable = max(count for count in range(1, visible + 1) if batch % count == 0)
    command = ["python", "-m", "torch.distributed.run", f"--nproc-per-node={usable}", script, *arguments]
    how_many = "all" if usable == visible else f"the {usable} that can share a batch of {batch}"
    return f"This run uses one of {visible} GPUs. To use {how_many}:\n    {shlex.join(command)}"
