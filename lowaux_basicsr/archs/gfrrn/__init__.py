"""GFRRN: Chen, He, Liu, Chen and Lu, CVPR 2026."""

from .network import GFRRN, GFRRNOptions

__all__ = ["GFRRN", "GFRRNOptions"]
