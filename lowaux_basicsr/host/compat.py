"""Imports BasicSR 1.4.2 beside today's libraries. Import this module before anything of BasicSR's."""

import importlib
import sys
import warnings
from importlib.util import find_spec

from ..errors import UserError

#: Modules that BasicSR imports and that are gone or going, with those that have what it takes from them.
_STAND_INS = {
    "torchvision.transforms.functional_tensor": "torchvision.transforms.functional",
    "scipy.ndimage.filters": "scipy.ndimage",
}


def _import_basicsr() -> None:
    if find_spec("basicsr") is None:
        raise UserError(
            "Training and `basicsr test` need BasicSR 1.4.2. Add it with: python -m lowaux_basicsr.host.install"
        )
    added = {old: importlib.import_module(new) for old, new in _STAND_INS.items() if old not in sys.modules}
    sys.modules.update(added)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if sys.version_info >= (3, 12):
                importlib.import_module("setuptools")  # which brings distutils back
            importlib.import_module("basicsr")
    finally:
        for name in added:
            del sys.modules[name]


_import_basicsr()
