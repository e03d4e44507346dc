"""What can be scored: the untouched input, a network, or saved pictures."""

import hashlib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..data.sets import EvaluationSet
from ..data.stores import open_store, select
from ..data.survey import Survey
from ..errors import UserError, listing
from ..inference.predict import predict
from ..pictures import Pixels

if TYPE_CHECKING:
    from ..archs import Network

INPUT = "input"


class Method:
    """This base leaves the input untouched."""

    note = ""
    """What a reader of its scores must know."""

    def predict(self, dataset: str, image: str, mixed: Pixels) -> Pixels:
        return mixed

    def fingerprint(self, dataset: str) -> str:
        """Of all that decides its predictions for that set."""
        return INPUT


def selection_note(selection: Mapping[str, Any] | None) -> str:
    if not selection:
        return ""
    sets = ", ".join(selection["sets"])
    if selection["on_test_sets"]:
        return f"CHOSEN ON TEST SETS ({sets}), so its scores on them are optimistic"
    return f"chosen on {sets}, which count as validation for it"


class NetworkMethod(Method):
    def __init__(self, network: "Network", selection: Mapping[str, Any] | None = None) -> None:
        self.network, self.note = network, selection_note(selection)

    def predict(self, dataset: str, image: str, mixed: Pixels) -> Pixels:
        return predict(self.network, mixed)

    def fingerprint(self, dataset: str) -> str:
        return self._digest

    @cached_property
    def _digest(self) -> str:
        digest = hashlib.sha256(self.network.options.model_dump_json().encode())
        for tensor in self.network.state_dict().values():
            digest.update(tensor.cpu().numpy().tobytes())
        return digest.hexdigest()


class SavedPictures(Method):
    def __init__(self, folder: Path, sets: list[EvaluationSet]) -> None:
        """`folder/<set>/` must hold a picture of the right name and size for every pair."""
        self.pictures, misfits = {}, []
        for one in sets:
            complaint = f"{folder / one.name} lacks these predictions. Add them, named as their inputs are:"
            self.pictures[one.name] = store = select(open_store(folder / one.name), one.sizes, complaint)
            facts = Survey().pictures(store.values())
            sizes = ((store[name], facts[store[name]].size, wanted) for name, wanted in one.sizes.items())
            misfits += [f"{path} is {has[1]}×{has[0]}, not {to[1]}×{to[0]}" for path, has, to in sizes if has != to]
        if misfits:
            raise UserError(
                listing("Predictions must have the size at which the protocol scores. These do not:", misfits)
            )

    def predict(self, dataset: str, image: str, mixed: Pixels) -> Pixels:
        return self.pictures[dataset][image].read().rgb

    def fingerprint(self, dataset: str) -> str:
        files = b"".join(hashlib.sha256(stored.data()).digest() for stored in self.pictures[dataset].values())
        return hashlib.sha256(files).hexdigest()
