"""`ablate`: several recipes over several seeds, through BasicSR, into one table."""

import json
import subprocess
import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import UserError
from .pipelines import add_overrides, run_file

if TYPE_CHECKING:
    from ..config.schema import Options


def add_to(commands: Any) -> None:
    summary = "train and test recipes over several seeds, and say whether they differ"
    parser = commands.add_parser("ablate", help=summary, description=summary + ". A rerun goes on where it stopped.")
    parser.add_argument("recipes", type=Path, nargs="+", metavar="OPTIONS_FILE")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3], help="default: 1 2 3")
    parser.add_argument("--baseline", type=Path, metavar="OPTIONS_FILE", help="default: the first")
    parser.add_argument("--bench", type=Path, metavar="FILE", help="the file with the test sets; default: the baseline")
    parser.add_argument("--checkpoint", choices=["latest", "best", "average"], default="latest", help="default: latest")
    parser.add_argument("--metric", choices=["psnr", "ssim", "ncc", "lmse"], default="psnr", help="its macro average")
    parser.add_argument("--ranks", type=int, default=1, metavar="N", help="processes for each training run")
    parser.add_argument("-o", "--output", type=Path, default=Path("results/ablation"), metavar="FOLDER")
    add_overrides(parser)
    parser.set_defaults(run=run)


def _options(path: Path, overrides: list[str]) -> "Options":
    from ..config.checking import check_options
    from ..config.reading import read_options

    return check_options(read_options(path, overrides), path)


def _train(path: Path, overrides: list[str], ranks: int) -> None:
    """To its end, unless it is there. A run that began with other options is not mixed in."""
    from ..models.checkpoints import Checkpoints

    options = _options(path, overrides)
    folder, deciding = Path("experiments", options.name), ("datasets", "network_g", "path", "train", "manual_seed")
    saved = Checkpoints(folder)
    if saved.iterations():
        earlier = _options(folder / path.name, [])
        if changed := [key for key in deciding if getattr(earlier, key) != getattr(options, key)]:
            raise UserError(
                f"{folder} was begun with other {' and '.join(changed)} options. Move it away, or undo the change."
            )
        assert options.train
        validated = not options.val or (folder / "validation" / str(options.train.total_iter) / "results.json").exists()
        if saved.weights("latest").exists() and validated:
            return
    if ranks == 1:
        return run_file(path, True, overrides, auto_resume=True)
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={ranks}"]
    if subprocess.call(
        [*launcher, "-m", "lowaux_basicsr", "train", "-opt", path, "--auto_resume", "--force_yml", *overrides]
    ):
        raise UserError(f"Training {options.name} failed, as shown above. The same command goes on from there.")


def run(args: Namespace) -> None:
    from ..evaluation.seeds import write_comparison

    baseline, seeds = args.baseline or args.recipes[0], list(dict.fromkeys(args.seeds))
    files = {path.resolve(): path for path in [*args.recipes, baseline]}.values()
    recipes = {_options(path, args.force_yml).name: path for path in files}
    if len(recipes) < len(files) or len(seeds) < 2:
        raise UserError("An ablation needs a `name` of its own in each options file, and two seeds or more.")
    bench, bench_overrides = (args.bench, []) if args.bench else (baseline, args.force_yml)
    if not _options(bench, bench_overrides).datasets.sets("test"):
        raise UserError(f"{bench} has no test sets. Add --bench options/bench.yml.")

    scores: dict[str, list[float]] = {name: [] for name in recipes}
    for seed in seeds:
        for name, path in recipes.items():
            own = f"{name}_seed{seed}"
            _train(path, [*args.force_yml, f"name={own}", f"manual_seed={seed}"], args.ranks)
            method = json.dumps(
                {"run": {"weights": f"experiments/{own}/models/net_g_{args.checkpoint}.pth"}}, ensure_ascii=False
            )
            run_file(
                bench,
                False,
                [*bench_overrides, f"name={own}", "path:pretrain_network_g=~", f"methods={method}", "report=false"],
            )
            methods = json.loads(Path("results", own, "results.json").read_text(encoding="utf-8"))["methods"]
            untouched, score = (methods[row]["averages"]["macro"][args.metric] for row in ("input", "run"))
            scores[name].append(score)
    print(write_comparison(args.output, scores, _options(baseline, args.force_yml).name, args.metric, seeds, untouched))
    print(f"The table and its plot are in {args.output}.")
