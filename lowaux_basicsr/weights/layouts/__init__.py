"""The authors' released files, translated to our names. Each reader returns None for a file that is not its own."""

from . import dsit, dsrnet, errnet, ibcln, rdnet
from .renaming import Weights

READERS = (
    rdnet.whole_network,
    rdnet.companion,
    errnet.whole_network,
    ibcln.generator,
    dsrnet.whole_network,
    dsit.whole_network,
    dsit.companion,
)

__all__ = ["READERS", "Weights"]
