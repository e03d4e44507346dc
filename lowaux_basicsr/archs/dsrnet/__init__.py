"""DSRNet: Hu and Guo, ICCV 2023."""

from .network import DSRNet, DSRNetOptions

__all__ = ["DSRNet", "DSRNetOptions"]
