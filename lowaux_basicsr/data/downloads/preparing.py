"""Writing what was found. Each set appears whole or not at all, and none that is there is replaced."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from tqdm import tqdm

from ...errors import UserError, listing
from ...files import atomic
from ...pictures import decode
from ..stores import picture_name
from .archives import Unpacker
from .layouts import Found, Named, recognise

VOC_LIST = "VOC2012_224_train_png.txt"
#: Writes named picture files as an LMDB.
Packer = Callable[[Path, Iterable[tuple[str, bytes]]], None]


def _write_store(folder: Path, files: Named, pack: Packer | None) -> None:
    if pack:
        return pack(folder, ((picture_name(name), read()) for name, read in files.items()))
    for name, read in tqdm(files.items(), unit="picture", leave=False, disable=None):
        decode(data := read(), name, preview=16)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def _write(found: Found, root: Path, pack: Packer | None) -> str:
    suffix, single = ".lmdb" if pack else "", "" in found.stores
    place, count = root / (found.place + suffix * single), len(next(iter(found.stores.values())))
    if not count:
        return f"{place}: passed over, since no picture has a target"
    if place.exists():
        return f"{place}: there already, and kept; remove it to prepare it again"
    try:
        with atomic(place) as partial:
            for name, files in found.stores.items():
                _write_store(partial if single else partial / (name + suffix), files, pack)
    except UserError as error:
        raise UserError(f"{place} was not written: {error}") from error
    done = f"{place}: {count} {'pictures' if single else 'pairs'}"
    return listing(f"{done}, leaving out:", found.left_out) if found.left_out else done


def prepare(downloads: list[Path], root: Path, pack: Packer | None = None) -> Iterator[str]:
    """Yields a line for each set."""
    if missing := [download for download in downloads if not download.exists()]:
        raise UserError(listing("These downloads are not there. Check the paths:", missing))
    if holders := [
        download for download in downloads if download.resolve() in (root.resolve(), *root.resolve().parents)
    ]:
        raise UserError(
            f"{root} is within the download {holders[0]}, which is to stay as it is. Choose another output."
        )
    with Unpacker(root) as unpacker:
        files = {path: read for download in downloads for path, read in unpacker.files(download).items()}
        sets, lists = recognise(files), [read for path, read in files.items() if path.name == VOC_LIST]
        if not sets and not lists:
            raise UserError(
                f"No dataset that we know is in {', '.join(map(str, downloads))}. docs/data.md has the layouts."
            )
        if twice := [place for place, count in Counter(found.place for found in sets).items() if count > 1]:
            raise UserError(
                listing("These sets are in the downloads more than once. Give the copy to use alone:", twice)
            )
        for found in sets:
            yield _write(found, root, pack)
        if lists and not (root / "train" / VOC_LIST).exists():
            with atomic(root / "train" / VOC_LIST) as partial:
                partial.write_bytes(lists[0]())
            yield f"{root / 'train' / VOC_LIST}: copied"
