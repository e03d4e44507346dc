"""Blocks that are not particular to one network."""

import torch
from timm.layers import LayerNorm2d
from torch import Tensor, nn


def channel_scale(width: int, start: float) -> nn.Parameter:
    return nn.Parameter(torch.full((1, width, 1, 1), start))


def self_gate(features: Tensor) -> Tensor:
    first, second = features.chunk(2, dim=1)
    return first * second


class NAFBlock(nn.Module):
    """NAFNet's block: a gated spatial step with channel attention, then a gated pointwise step."""

    def __init__(self, width: int, inner_width: int, start_scale: float = 1e-6) -> None:
        super().__init__()
        gated_width = inner_width // 2
        self.spatial_norm = LayerNorm2d(width)
        self.spatial_expand = nn.Conv2d(width, inner_width, 1)
        self.depthwise = nn.Conv2d(inner_width, inner_width, 3, padding=1, groups=inner_width)
        self.attention = nn.Conv2d(gated_width, gated_width, 1)
        self.spatial_project = nn.Conv2d(gated_width, width, 1)
        self.spatial_scale = channel_scale(width, start_scale)
        self.pointwise_norm = LayerNorm2d(width)
        self.pointwise_expand = nn.Conv2d(width, inner_width, 1)
        self.pointwise_project = nn.Conv2d(gated_width, width, 1)
        self.pointwise_scale = channel_scale(width, start_scale)

    def forward(self, features: Tensor) -> Tensor:
        gated = self_gate(self.depthwise(self.spatial_expand(self.spatial_norm(features))))
        attended = gated * self.attention(gated.mean((2, 3), keepdim=True))
        features = features + self.spatial_scale * self.spatial_project(attended)
        gated = self_gate(self.pointwise_expand(self.pointwise_norm(features)))
        return features + self.pointwise_scale * self.pointwise_project(gated)


class Normalize(nn.Module):
    """Subtracts a mean and divides by a deviation, per colour."""

    mean: Tensor
    std: Tensor

    def __init__(self, mean: tuple[float, ...], std: tuple[float, ...]) -> None:
        super().__init__()
        for name, values in {"mean": mean, "std": std}.items():
            self.register_buffer(name, torch.tensor(values, device="cpu").view(1, 3, 1, 1), persistent=False)

    def forward(self, image: Tensor) -> Tensor:
        return (image - self.mean) / self.std
