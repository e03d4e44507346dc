"""The perceptual term: distances between VGG19 features."""

from collections.abc import Mapping

import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn
from torchvision.models import vgg

from ..archs.blocks import Normalize

#: Layer number to weight: conv1_2, conv2_2, conv3_4, conv4_4 and conv5_4, before their ReLU.
RDNET_TAPS = {2: 0.1, 7: 0.1, 16: 1.0, 25: 1.0, 34: 1.0}


class Perceptual(nn.Module):
    """Frozen. Its weights are random until `features` is loaded."""

    def __init__(self, taps: Mapping[int, float]) -> None:
        super().__init__()
        self.taps = taps
        self.normalize = Normalize(IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
        self.features = vgg.make_layers(vgg.cfgs["E"])[: max(taps) + 1].requires_grad_(False)
        for index, layer in enumerate(self.features):
            if isinstance(layer, nn.ReLU):
                layer.inplace = index - 1 not in taps
            elif isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight)

    def forward(self, pictures: Tensor) -> list[Tensor]:
        features = self.normalize(pictures).contiguous(memory_format=torch.channels_last)
        tapped = []
        for index, layer in enumerate(self.features):
            features = layer(features)
            if index in self.taps:
                tapped.append(features)
        return tapped

    def distance(self, pictures: Tensor, target_features: list[Tensor]) -> Tensor:
        triples = zip(self.taps.values(), self(pictures), target_features, strict=True)
        return torch.stack(
            [weight * (own - target).abs().mean(dtype=torch.float32) for weight, own, target in triples]
        ).sum()
