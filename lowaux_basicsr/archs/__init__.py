"""The networks: plain torch modules, a folder each."""

from typing import Annotated

from pydantic import Field

from .dsit import DSIT, DSITOptions
from .dsrnet import DSRNet, DSRNetOptions
from .errnet import ERRNet, ERRNetOptions
from .gfrrn import GFRRN, GFRRNOptions
from .ibcln import IBCLN, IBCLNOptions
from .network import Layers, Network
from .rdnet import RDNet, RDNetOptions

NETWORKS: dict[str, type[Network]] = {kind.__name__: kind for kind in (RDNet, GFRRN, DSIT, DSRNet, ERRNet, IBCLN)}
NetworkOptions = Annotated[
    RDNetOptions | GFRRNOptions | DSITOptions | DSRNetOptions | ERRNetOptions | IBCLNOptions,
    Field(discriminator="type"),
]

__all__ = ["DSIT", "GFRRN", "IBCLN", "NETWORKS", "DSRNet", "ERRNet", "Layers", "Network", "NetworkOptions", "RDNet"]
