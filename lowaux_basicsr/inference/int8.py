"""Matrix products in 8-bit integers, on a CPU, checked against float32 on the pictures that they are used for."""

from copy import deepcopy
from typing import TypeGuard

import torch
from torch import Tensor, nn

from ..archs import Layers, Separator
from ..archs.kernels import PointwiseConv, is_pointwise, on_plain_cpu
from ..errors import UserError
from ..weights.rounding import rounded_rows

LEAST_PSNR = 40
CHECK_EVERY = 50  # calls
#: Below this many channels, rounding takes longer than the product saves.
LEAST_WIDTH = 128
#: Rounding and scaling pass over their values several times, so they take as many at once as stay in the cache.
STRIP_VALUES = 1 << 20


class Int8Product(nn.Module):
    """Stands in for a linear layer or a 1×1 convolution. Each pixel and each output channel has its own step."""

    def __init__(self, layer: nn.Linear | nn.Conv2d) -> None:
        super().__init__()
        self.axis = -1 if isinstance(layer, nn.Linear) else 1
        weight, step = rounded_rows(layer.weight.flatten(1))
        self.weight, self.step = nn.Buffer(weight), nn.Buffer(step.flatten())
        self.bias = nn.Buffer(torch.zeros(len(weight)) if layer.bias is None else layer.bias.data)

    @staticmethod
    def suits(layer: nn.Module) -> TypeGuard[nn.Linear | nn.Conv2d]:
        if isinstance(layer, nn.Conv2d) and type(layer) in (nn.Conv2d, PointwiseConv):
            return is_pointwise(layer) and min(layer.weight.shape[:2]) >= LEAST_WIDTH
        return isinstance(layer, nn.Linear) and not list(layer.children()) and min(layer.weight.shape) >= LEAST_WIDTH

    def forward(self, features: Tensor) -> Tensor:
        features = features.movedim(self.axis, -1)
        rows = features.reshape(-1, features.shape[-1])
        strips = rows.split(STRIP_VALUES // max(self.weight.shape)) if on_plain_cpu(rows) else [rows]
        product = torch.cat([self._product(strip) for strip in strips])
        return product.view(*features.shape[:-1], -1).movedim(-1, self.axis)

    def _product(self, rows: Tensor) -> Tensor:
        rounded, step = rounded_rows(rows)
        return torch._int_mm(rounded, self.weight.T).float().mul_(step).mul_(self.step).add_(self.bias)


class Int8Network(Separator):
    """Its first call and every 50th also run in float32. If the two differ too much, it refuses."""

    def __init__(self, network: Separator) -> None:
        super().__init__(network.network, network.options)
        replacements = {id(layer): Int8Product(layer) for layer in network.modules() if Int8Product.suits(layer)}
        shared = {id(parameter): parameter for parameter in network.parameters()}
        self.rounded = deepcopy(network, shared | replacements)
        self.calls = 0
        self.psnr: float | None = None
        """The lowest that a check has found, in dB against float32."""
        self.eval()

    def forward(self, image: Tensor, *, reflection: bool = True, intermediate: bool = False) -> Layers:
        layers: Layers = self.rounded(image, reflection=reflection, intermediate=intermediate)
        if self.calls % CHECK_EVERY == 0:  # a refusal does not count as a call, so the next one is checked too
            self._check(layers.transmission, super().forward(image, reflection=False).transmission)
        self.calls += 1
        return layers

    def _check(self, rounded: Tensor, exact: Tensor) -> None:
        psnr = float(-10 * (rounded - exact).square().mean((1, 2, 3)).max().log10())
        self.psnr = psnr if self.psnr is None else min(psnr, self.psnr)
        if not psnr >= LEAST_PSNR:
            raise UserError(
                f"In 8-bit integers this network's result is only {psnr:.1f} dB from its true one, and {LEAST_PSNR} "
                "are required. Run it without int8."
            )
