"""BasicSR's log, progress lines and TensorBoard writer, less their faults."""

import logging
from collections.abc import Sequence
from typing import Any

from . import compat  # noqa: F401  # isort: skip
from basicsr.utils import logger as basicsr_logger

from .folders import tensorboard_folder


def _worth_saying(record: logging.LogRecord) -> bool:
    return "*only* supported by SRModel" not in str(record.msg)


def open_log(notices: Sequence[str], **arguments: Any) -> logging.Logger:
    """BasicSR sets its logger up once per process, so any earlier use of it would cost the run its log file."""
    log = logging.getLogger("basicsr")
    for handler in list(log.handlers):
        log.removeHandler(handler)
        handler.close()
    basicsr_logger.initialized_logger.pop("basicsr", None)
    basicsr_logger.get_root_logger(**arguments).addFilter(_worth_saying)
    for notice in notices:
        log.warning(notice)
    return log


def open_tensorboard(opt: dict[str, Any], resumed_at: int = 0) -> Any:
    """Points that a resumed run will write again are hidden."""
    if opt["rank"] or not opt["logger"]["use_tb_logger"]:
        return None
    from torch.utils.tensorboard import SummaryWriter

    return SummaryWriter(tensorboard_folder(opt), purge_step=resumed_at + 1 if resumed_at else None)


class ProgressLogger(basicsr_logger.MessageLogger):  # type: ignore[misc]
    def __init__(self, opt: dict[str, Any], start_iter: int, tb_logger: Any) -> None:
        # BasicSR counts one iteration too many as done, and so shows "-1 day" as the time left at the end.
        super().__init__(opt, start_iter + 1, tb_logger)
        self.max_iters += 1
        self.exp_name: str = opt["name"].replace("debug", "Debug")  # or it writes nothing to TensorBoard

    def reset_start_time(self) -> None:
        """The first iteration counts too."""
