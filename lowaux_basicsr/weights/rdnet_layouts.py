"""RDNet's released files, translated to our names."""

import re

from .reading import State, below

_NAF_PARTS = {
    "beta": "spatial_scale",
    "gamma": "pointwise_scale",
    "norm1": "spatial_norm",
    "norm2": "pointwise_norm",
    "conv1": "spatial_expand",
    "conv2": "depthwise",
    "sca.1": "attention",
    "conv3": "spatial_project",
    "conv4": "pointwise_expand",
    "conv5": "pointwise_project",
}
_BRANCHES = ("transmission_decoder", "reflection_decoder")
#: Applied in order, each to the result of the one before.
_RENAMES = [
    (r"^classifier\.", "rate_estimator."),
    (r"^baseball_adapter\.", "adapters."),
    (r"^baseball\.", "backbone."),
    (r"^backbone\.patch_embed\.", "backbone.stem."),
    (r"^backbone\.norm(\d)\.", r"backbone.output_norms.\1."),
    (r"^(backbone\..*\.norm\d)\.", r"\1_post."),
    (r"^(backbone\..*)\.gamma_(\d)$", r"\1.ls\2.gamma"),
    (r"^subnet(\d+)\.alpha(\d)$", r"columns.\1.levels.\2.alpha"),
    (r"^subnet(\d+)\.level(\d)\.(?:fusion\.)?", r"columns.\1.levels.\2."),
    (r"\.up\.channel_reschedule\.", ".up."),
    (r"^decoder_blocks\.projback\w*_2\.0\.", f"{_BRANCHES[1]}.head."),
    (r"^decoder_blocks\.projback\w*\.0\.", f"{_BRANCHES[0]}.head."),
    *(
        (rf"^decoder_blocks\.{theirs.format(stage)}\.", f"{_BRANCHES[stage // 3]}.stages.{stage % 3}.{ours}.")
        for stage in range(6)
        for theirs, ours in [("proj_layers.{}", "project"), ("normal_layers.{}.0", "block")]
    ),
    *(
        (rf"^((?:columns|\w+_decoder)\..*\.block(?:s\.\d+)?)\.{theirs}\b", rf"\1.{ours}")
        for theirs, ours in _NAF_PARTS.items()
    ),
]


def _rename(key: str) -> str:
    for pattern, replacement in _RENAMES:
        key = re.sub(pattern, replacement, key)
    # timm keeps a downsampling with the stage that follows it.
    return re.sub(r"(?<=^backbone\.layers\.)\d(?=\.downsample)", lambda stage: str(int(stage[0]) + 1), key)


def _convert(state: State) -> State:
    converted = {_rename(key): value for key, value in state.items()}
    linear_to_conv = re.compile(r"^backbone\.|\.up\.")
    return {
        key: value[..., None, None] if value.ndim == 2 and linear_to_conv.search(key) else value
        for key, value in converted.items()
    }


def whole_network(state: State) -> State | None:
    """From a Lightning checkpoint, or from the paper's file, which lacks the rate estimator."""
    state = below(state, "net_g.") or state
    if not any(key.startswith(("subnet0.", "baseball.")) for key in state):
        return None
    # The paper's file has three decoders, of which only the last is used, and an unused stem.
    unused = re.compile(r"stem_comp\.|decoder_blocks\.[01]\.")
    used = {key: value for key, value in state.items() if not unused.match(key)}
    return _convert({key.replace("decoder_blocks.2.", "decoder_blocks."): value for key, value in used.items()})


def companion(state: State) -> State | None:
    """From `cls_model.pth` or `focal.pth`."""
    if "model.stem.0.weight" in state and "head.weight" in state:
        return _convert({f"classifier.{key}": value for key, value in state.items()})
    if "layers.0.blocks.0.modulation.f.weight" in state and "patch_embed.proj.weight" in state:
        return _convert({f"baseball.{key}": value for key, value in state.items()})
    return None
