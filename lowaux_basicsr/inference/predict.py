"""One picture through a network, in true float32."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from ..errors import UserError
from ..pictures import Pixels, to_unit

if TYPE_CHECKING:  # scoring saved pictures need not wait for timm
    from ..archs import Layers, Separator


def as_batch(pixels: Pixels, network: Separator) -> torch.Tensor:
    return torch.tensor(np.ascontiguousarray(to_unit(pixels)), device=next(network.parameters()).device).permute(
        2, 0, 1
    )[None]


def as_pixels(batch: torch.Tensor) -> Pixels:
    return batch[0].permute(1, 2, 0).contiguous().cpu().numpy()


@contextmanager
def exact_and_unsearched() -> Iterator[None]:
    """Keep float32 products from being rounded, and cuDNN from timing algorithms anew for every size of picture."""
    backends: Any = torch.backends
    products = (backends.cudnn.conv, backends.cuda.matmul, backends.mkldnn.conv, backends.mkldnn.matmul)
    precisions = [product.fp32_precision for product in products]
    searches, backends.cudnn.benchmark = backends.cudnn.benchmark, False
    for product in products:
        product.fp32_precision = "ieee"
    try:
        yield
    finally:
        backends.cudnn.benchmark = searches
        for product, precision in zip(products, precisions, strict=True):
            product.fp32_precision = precision


def run(network: Separator, batch: torch.Tensor, reflection: bool = False) -> Layers:
    with torch.no_grad(), exact_and_unsearched():
        layers: Layers = network(batch, reflection=reflection)
    if not all(layer.isfinite().all() for layer in (layers.transmission, layers.reflection) if layer is not None):
        raise UserError("The network's output is not finite. Its weights are damaged, or its training diverged.")
    return layers


def predict(network: Separator, pixels: Pixels) -> Pixels:
    """Return the transmission, unclamped."""
    return as_pixels(run(network, as_batch(pixels, network)).transmission)
