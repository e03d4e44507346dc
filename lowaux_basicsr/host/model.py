"""Our runs behind the interface that BasicSR's loops call."""

from typing import Any

from . import compat  # noqa: F401  # isort: skip
from basicsr.models.base_model import BaseModel

from ..errors import UserError
from ..models.benchmark import Benchmark
from ..models.training import Training


class HostOptions(dict[str, Any]):
    """BasicSR's option dictionary, carrying the run that was prepared from it."""

    run: Training | Benchmark

    def __deepcopy__(self, _memo: object) -> "HostOptions":
        return self  # BasicSR copies options before each use, and this must not copy the networks


class ReflectionModel(BaseModel):  # type: ignore[misc]
    def __init__(self, opt: HostOptions) -> None:
        if not isinstance(opt, HostOptions):
            raise UserError("Start ReflectionModel with `basicsr train`, `basicsr test` or lowaux_basicsr/train.py.")
        super().__init__(opt)
        self.run = opt.run
        if isinstance(self.run, Training):
            self.training = self.run
            self.net_g = self.run.trainer.network
            self.optimizers = [self.run.trainer.optimizer]

    def update_learning_rate(self, current_iter: int, warmup_iter: int = -1) -> None:
        self.training.trainer.set_learning_rates(current_iter)

    def feed_data(self, data: dict[str, Any]) -> None:
        self.batch = data

    def optimize_parameters(self, current_iter: int) -> None:
        self.log_dict = self.training.step(self.batch)

    def save(self, epoch: int, current_iter: int) -> None:
        self.training.save(last=current_iter == -1)

    def resume_training(self, resume_state: dict[str, Any]) -> None:
        self.training.catch_up()

    def validation(self, dataloader: Any, current_iter: int | str, tb_logger: Any, save_img: bool = False) -> None:
        self.run.validate(dataloader.dataset, save_img)
