"""Where to get the files that the shipped options name."""

import re
from pathlib import Path

_RELEASES = "https://checkpoints.mingjia.li"
_SIRS = f"unpack the train folder of {_RELEASES}/sirs.zip into datasets/"
#: The first pattern that a path matches decides.
_ORIGINS = {
    r"experiments/([^/]+)/models/": r"train it first: basicsr train -opt options/\1.yml",
    r"(rdnet-26\.4849\.ckpt|rdnet\.pth|cls_model\.pth|focal\.pth)$": rf"download {_RELEASES}/\1",
    r"vgg19": "download https://download.pytorch.org/models/vgg19-dcbb9e9d.pth",
    r"train/(real|nature|VOC)": _SIRS,
    r"RRW": (
        "download the dataset zhuyr/RRW from huggingface.co; or go without it: --force_yml datasets:val=~ "
        "datasets:train:sources:rrw=~ datasets:train:sources:nature200:holdout=0.1"
    ),
    r"table2": "CEILNet Table2, from github.com/fqnchina/CEILNet; see docs/data.md",
    r"real20": "Real20, from github.com/ceciliavision/perceptual-reflection-removal; see docs/data.md",
    r"postcard|objects|wild": "SIR², from sir2data.github.io; see docs/data.md",
    r"nature20": "Nature's test pairs, from github.com/JHL-HUST/IBCLN; see docs/data.md",
    r"open_photos": "openly licensed photos; see docs/embedded-model.md",
}


def origin_of(path: Path) -> str:
    for pattern, origin in _ORIGINS.items():
        if match := re.search(pattern, path.as_posix()):
            return match.expand(origin)
    return f"correct the path; a relative one starts at {Path.cwd()}"
