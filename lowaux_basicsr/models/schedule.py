"""Learning rates as a function of the iteration and the options, so that a resume has nothing to restore."""

import math

from ..config.schema import TrainOptions


def learning_rates(options: TrainOptions, iteration: int) -> dict[str, float]:
    """Per parameter group, at an iteration counted from 1."""
    scheduler, optimizer = options.scheduler, options.optim_g
    factor = min(1, iteration / max(1, options.warmup_iter))
    factor *= scheduler.gamma ** sum(iteration > milestone for milestone in scheduler.milestones)
    if scheduler.type == "CosineAnnealingLR":
        factor *= (1 + math.cos(math.pi * (iteration - 1) / options.total_iter)) / 2
    backbone = optimizer.lr if optimizer.backbone_lr is None else optimizer.backbone_lr
    return {"backbone": factor * backbone, "rest": factor * optimizer.lr}
