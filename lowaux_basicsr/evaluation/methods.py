"""What can be scored: the untouched input, a network, or saved pictures."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..data.stores import open_store, select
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
        from ..inference.predict import predict

        return predict(self.network, mixed)


class SavedPictures(Method):
    def __init__(self, folder: Path, images: Mapping[str, list[str]]) -> None:
        """`images` names the pictures of each set, all of which `folder/<set>/` must hold."""
        self.pictures = {}
        for dataset, names in images.items():
            complaint = f"{folder / dataset} lacks these predictions. Add them, named as their inputs are:"
            self.pictures[dataset] = select(open_store(folder / dataset), names, complaint)

    def predict(self, dataset: str, image: str, mixed: Pixels) -> Pixels:
        return self.pictures[dataset][image].read().rgb
