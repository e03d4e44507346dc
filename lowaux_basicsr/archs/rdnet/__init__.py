"""RDNet: Zhao, Li, Hu and Guo, "Reversible Decoupling Network for Single Image Reflection Removal", CVPR 2025."""

from .network import RDNet
from .options import RDNetOptions

__all__ = ["RDNet", "RDNetOptions"]
