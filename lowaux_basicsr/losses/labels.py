"""GFRRN's unified label: what reflection and residual should be, for real and synthetic pairs alike."""

from torch import Tensor, nn

from .lowpass import lowpass


class UnifiedLabel(nn.Module):
    def __init__(self, clip: bool = True, taps: int = 13, sigma: float = 2.3) -> None:
        """The authors' code clips both labels to [0, 1]; their paper does not."""
        super().__init__()
        self.clip, self.taps, self.sigma = clip, taps, sigma

    def forward(self, mixed: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        """The reflection is the low frequencies of the difference, and the residual is the rest."""
        difference = mixed - target
        reflection = lowpass(difference, self.taps, self.sigma)
        if not self.clip:
            return reflection, difference - reflection
        reflection = reflection.clamp(0, 1)
        return reflection, (difference - reflection).clamp(0, 1)
