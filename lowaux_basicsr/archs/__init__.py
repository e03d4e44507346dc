"""The networks: plain torch modules, a folder each."""

from .network import Layers, Network
from .rdnet import RDNet, RDNetOptions

NETWORKS: dict[str, type[Network]] = {"RDNet": RDNet}
NetworkOptions = RDNetOptions

__all__ = ["NETWORKS", "Layers", "Network", "NetworkOptions", "RDNet"]
