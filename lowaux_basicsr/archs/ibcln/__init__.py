"""IBCLN: Li et al., CVPR 2020."""

from .network import IBCLN, IBCLNOptions

__all__ = ["IBCLN", "IBCLNOptions"]
