"""Before training."""

from pathlib import Path
from typing import Any

import torch

from ...archs import NETWORKS, Network
from ...config.schema import Options
from ...data import RRWDataset, SceneBalancedMixedDataset
from ...data.sets import EvaluationSet
from ...data.survey import Catalogue, benchmark_signatures
from ...errors import UserError
from ...losses import LOSSES, Objective
from ...ranks import gather, on_first_rank, world_size
from ...weights.fitting import fill
from ...weights.starting import initialise
from ..checkpoints import Checkpoints, Resume
from ..trainer import Trainer
from ..training import Training
from .inputs import open_sets, require_distinct_names, require_files


def require_divisible(batch: int, ranks: int) -> None:
    if batch % ranks:
        divisors = [count for count in range(1, batch + 1) if batch % count == 0]
        nearest = [n for n in divisors if n < ranks][-1:] + [n for n in divisors if n > ranks][:1]
        raise UserError(
            f"{ranks} ranks cannot share a batch of {batch}. Start {' or '.join(map(str, nearest))}, "
            "or change datasets:train:effective_batch_size."
        )


def require_training_files(options: Options, resuming: bool = False) -> None:
    train, data = options.train, options.datasets.train
    if train is None or data is None or options.network_g is None:
        raise UserError(
            "Training needs the blocks train, datasets:train and network_g. Is this a file for `basicsr test`?"
        )
    require_divisible(data.effective_batch_size, world_size())
    needed = {
        "datasets:train:sources": {name: source for name, source in data.sources.items() if source.share},
        "datasets": (options.datasets.sets("val") if options.val else {}) | options.datasets.sets("test"),
        "train:loss": train.loss if train.loss.perceptual else None,
        "path": None if resuming else options.path,
    }
    require_files(options, needed)


def open_network(options: Options, resume: Resume | None = None) -> tuple[Network, dict[str, Any] | None]:
    """With its starting weights, and how those were chosen."""
    assert options.network_g
    torch.manual_seed(options.manual_seed)
    network = NETWORKS[options.network_g.type](**options.network_g.model_dump())
    if resume:
        remedy = "network_g must stay as it was when the run began."
        fill(network, resume.weights["params"], f"The checkpoint of {resume.path}", remedy)
        return network, resume.weights.get("selection")
    parts = {part: getattr(options.path, f"pretrain_{part}") for part in network.pretrained_parts}
    return network, gather(lambda: initialise(network, options.path.pretrain_network_g or [], parts))[0]


def open_loss(options: Options) -> Objective:
    assert options.train and options.network_g
    torch.manual_seed(options.manual_seed)
    loss = LOSSES[options.train.loss.type](**options.train.loss.model_dump())
    if loss.needs_reflection and not NETWORKS[options.network_g.type].has_reflection:
        raise UserError(f"{options.network_g.type} has no reflection output. Set lowaux and the terms on it to 0.")
    return loss


def open_training_data(options: Options, notices: list[str]) -> tuple[SceneBalancedMixedDataset, list[EvaluationSet]]:
    """The training set, without any picture of the other sets, and the sets to validate on."""
    assert options.datasets.train
    validation, facts = open_sets(options, "val") if options.val else ([], {})
    tests, test_facts = open_sets(options, "test")
    guarded = {str(stored): fact.signature for stored, fact in test_facts.items()}
    select_on_test = options.val and options.val.select_on_test
    test_pictures = Catalogue(benchmark_signatures() | guarded)
    for stored, fact in () if select_on_test else facts.items():
        if twin := test_pictures.find(fact.signature):
            raise UserError(
                f"The validation picture {stored} is the test picture {twin}. Validate on held-out data, "
                "or set val:select_on_test, which the results will mention."
            )
    for one in validation:
        if not isinstance(one, RRWDataset):  # RRW's own split keeps its scenes apart
            guarded |= {
                str(stored): facts[stored].signature for pair in one.pairs for stored in (pair.mixed, pair.target)
            }
    dataset = SceneBalancedMixedDataset(options.datasets.train.model_dump(), options.manual_seed, guarded)
    notices += dataset.notices
    sets = (select_on_test and tests) or (validation + dataset.held_out_sets() if options.val else [])
    if options.val and not sets:
        raise UserError(
            "Nothing is held out to choose a checkpoint on. Add a set under datasets:val, give a source a share to "
            "hold out (such as datasets:train:sources:nature200:holdout=0.1), or set val=null to train without."
        )
    require_distinct_names(sets)
    return dataset, sets


def _find_resume(options: Options, folder: Path, auto_resume: bool, notices: list[str]) -> Resume | None:
    path, fallbacks = on_first_rank(Checkpoints(folder).newest_whole) if auto_resume else (None, [])
    notices += fallbacks
    if (path := path or options.path.resume_state) is None:
        return None
    resume = Resume.read(path)
    if options.train and resume.state["iter"] > options.train.total_iter:
        raise UserError(f"{path} is past train:total_iter, which is {options.train.total_iter}. Raise that to go on.")
    return resume


def prepare_training(
    options: Options, folder: Path, device: torch.device, auto_resume: bool, notices: list[str]
) -> Training:
    resume = _find_resume(options, folder, auto_resume, notices)
    require_training_files(options, resuming=resume is not None)
    assert options.train
    (network, selection), loss = open_network(options, resume), open_loss(options)
    dataset, sets = open_training_data(options, notices)
    dataset.synthesis_labels = loss.needs_synthesis_labels
    trainer = Trainer(network, loss, options.train, device, options.manual_seed, dataset.options.batch_size_per_gpu)
    if resume:
        trainer.restore_optimizer(resume.state["optimizers"][0])
        if trainer.averaged and "params_ema" in resume.weights:
            trainer.averaged.load_state_dict(resume.weights["params_ema"])
    return Training(options, folder, trainer, dataset, sets, resume, selection)
