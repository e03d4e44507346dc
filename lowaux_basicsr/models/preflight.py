"""Everything that a run needs, opened and checked before any of its folders is touched."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import torch

from ..archs import NETWORKS
from ..config.checking import missing_files
from ..config.schema import MethodOptions, Options, SetOptions
from ..data import DATASETS, SceneBalancedMixedDataset
from ..data.demo import write_demo_data
from ..data.sets import EvaluationSet
from ..data.survey import Catalogue, Survey, benchmark_signatures
from ..errors import UserError, listing
from ..evaluation.averaging import MACRO, WEIGHTED
from ..evaluation.methods import INPUT, Method, NetworkMethod, SavedPictures
from ..losses import LOSSES
from ..ranks import gather, on_first_rank, world_size
from ..weights.fitting import fill
from ..weights.loading import EMBEDDED, build
from ..weights.recognition import combine
from ..weights.starting import initialise
from .benchmark import Benchmark
from .checkpoints import Checkpoints, Resume
from .trainer import Trainer
from .training import Training


def _require_files(options: Options, blocks: Mapping[str, Any]) -> None:
    if options.demo_data:
        folder = Path(options.demo_data).expanduser()
        on_first_rank(lambda: None if folder.exists() else write_demo_data(folder))
    if missing := [line for key, block in blocks.items() for line in missing_files(block, key)]:
        raise UserError(listing("These files are missing:", missing, most=100))


def _open_sets(blocks: Iterable[SetOptions]) -> tuple[list[EvaluationSet], dict[str, dict[str, int]]]:
    """The sets, with every picture checked, and each set's named signatures."""
    sets: list[EvaluationSet] = []
    signatures, survey = {}, Survey()
    for block in blocks:
        dataset = DATASETS[block.type](block.model_dump())
        assert isinstance(dataset, EvaluationSet)
        signatures[block.name] = {str(stored): facts.signature for stored, facts in survey.pairs(dataset.pairs).items()}
        sets.append(dataset)
    return sets, signatures


def _require_distinct_names(sets: list[EvaluationSet]) -> None:
    counts = Counter([MACRO, WEIGHTED, *(one.name for one in sets)])
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise UserError(
            f"The set name {repeated[0]} is taken. Give each set its own, other than {MACRO} and {WEIGHTED}."
        )


def require_divisible(batch: int, ranks: int) -> None:
    if batch % ranks:
        divisors = [count for count in range(1, batch + 1) if batch % count == 0]
        nearest = [count for count in divisors if count < ranks][-1:] + [count for count in divisors if count > ranks][
            :1
        ]
        raise UserError(
            f"{ranks} ranks cannot share a batch of {batch}. Start {' or '.join(map(str, nearest))}, "
            "or change datasets:train:effective_batch_size."
        )


def _open_training_data(options: Options, notices: list[str]) -> tuple[SceneBalancedMixedDataset, list[EvaluationSet]]:
    """The training set, without any picture of the other sets, and the sets to validate on."""
    assert options.datasets.train
    val_blocks = options.datasets.sets("val").values() if options.val else []
    validation, val_signatures = _open_sets(val_blocks)
    tests, test_signatures = _open_sets(options.datasets.sets("test").values())
    guarded = {name: value for signatures in test_signatures.values() for name, value in signatures.items()}
    select_on_test = options.val and options.val.select_on_test
    test_pictures = Catalogue(benchmark_signatures() | guarded)
    for block in val_blocks:
        for picture, value in val_signatures[block.name].items():
            if not select_on_test and (twin := test_pictures.find(value)):
                raise UserError(
                    f"The validation picture {picture} is the test picture {twin}. Validate on held-out data, "
                    "or set val:select_on_test, which the results will mention."
                )
        if block.type != "RRWDataset":  # RRW's own split keeps its scenes apart
            guarded |= val_signatures[block.name]
    dataset = SceneBalancedMixedDataset(options.datasets.train.model_dump(), options.manual_seed, guarded)
    notices += dataset.notices
    sets = (select_on_test and tests) or (validation + dataset.held_out_sets() if options.val else [])
    if options.val and not sets:
        raise UserError(
            "Nothing is held out to choose a checkpoint on. Add a set under datasets:val, give a source a share to "
            "hold out (such as datasets:train:sources:nature200:holdout=0.1), or set val=~ to train without."
        )
    _require_distinct_names(sets)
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
    train, data, net = options.train, options.datasets.train, options.network_g
    if train is None or data is None or net is None:
        raise UserError(
            "Training needs the blocks train, datasets:train and network_g. Is this a file for `basicsr test`?"
        )
    require_divisible(data.effective_batch_size, world_size())
    resume = _find_resume(options, folder, auto_resume, notices)
    needed: dict[str, Any] = {
        "datasets:train:sources": {name: source for name, source in data.sources.items() if source.share},
        "datasets": (options.datasets.sets("val") if options.val else {}) | options.datasets.sets("test"),
        "train:loss": train.loss if train.loss.perceptual else None,
        "path": None if resume else options.path,
    }
    _require_files(options, needed)

    torch.manual_seed(options.manual_seed)
    network = NETWORKS[net.type](**net.model_dump())
    if resume:
        remedy = "network_g must stay as it was when the run began."
        fill(network, resume.weights["params"], f"The checkpoint of {resume.path}", remedy)
        selection = resume.weights.get("selection")
    else:
        parts = {part: getattr(options.path, f"pretrain_{part}") for part in network.pretrained_parts}
        selection = gather(lambda: initialise(network, options.path.pretrain_network_g or [], parts))[0]
    torch.manual_seed(options.manual_seed)
    loss = LOSSES[train.loss.type](**train.loss.model_dump())
    if loss.needs_reflection and not network.has_reflection:
        raise UserError(
            f"{net.type} has no reflection output. Set the loss's terms on the reflection, and lowaux, to 0."
        )
    dataset, sets = _open_training_data(options, notices)
    dataset.synthesis_labels = loss.needs_synthesis_labels

    trainer = Trainer(network, loss, train, device, options.manual_seed, data.batch_size_per_gpu)
    if resume:
        trainer.restore_optimizer(resume.state["optimizers"][0])
        if trainer.averaged and "params_ema" in resume.weights:
            trainer.averaged.load_state_dict(resume.weights["params_ema"])
    return Training(options, folder, trainer, dataset, sets, resume.state["iter"] if resume else 0, selection)


def _open_method(options: MethodOptions, sets: list[EvaluationSet], device: torch.device) -> Method:
    if options.predictions:
        return SavedPictures(options.predictions, {one.name: [pair.name for pair in one.pairs] for one in sets})
    paths = options.weights if isinstance(options.weights, list) else [EMBEDDED]
    weights = combine(paths)
    return NetworkMethod(build(weights, " + ".join(map(str, paths))).to(device), weights.selection)


def prepare_benchmark(options: Options, folder: Path, device: torch.device, notices: list[str]) -> Benchmark:
    if not (blocks := options.datasets.sets("test")):
        raise UserError("There is no set under datasets:test or datasets:test_<any>. Try options/bench.yml.")
    if INPUT in options.methods:
        raise UserError(f"The method name {INPUT} is kept for the untouched input. Choose another.")
    wanted = {}
    for name, method in options.methods.items():
        if method.optional and (absent := next(missing_files(method, f"methods:{name}"), None)):
            notices.append(f"Method {name} is left out for lack of {absent}")
        else:
            wanted[name] = method
    checkpoint = options.path.pretrain_network_g
    _require_files(options, {"datasets": blocks, "methods": wanted, "path:pretrain_network_g": checkpoint})
    if checkpoint:
        name = checkpoint[0].stem
        wanted[f"{name} (pretrain_network_g)" if name in {INPUT, *wanted} else name] = MethodOptions(weights=checkpoint)
    if not wanted:
        remedy = (
            "There is no checkpoint to test. Name one with --force_yml path:pretrain_network_g=FILE, or under methods."
        )
        raise UserError("\n".join([*notices, remedy]))
    sets, _ = _open_sets(blocks.values())
    _require_distinct_names(sets)
    methods = {name: _open_method(method, sets, device) for name, method in wanted.items()}
    return Benchmark({INPUT: Method(), **methods}, sets, folder)
