"""Looking at every picture before a run: is it whole, how large is it, and is it a copy of another?"""

import csv
import hashlib
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ..errors import UserError, listing
from ..pictures import Pixels
from ..ranks import READING_THREADS, sharded_map
from .stores import Pair, Stored

#: Of 256 bits. Resized and recompressed copies differ in a few, unrelated pictures in about half.
SAME_PICTURE_BITS = 24
BENCHMARK_SIGNATURES = Path(__file__).with_name("benchmark_signatures.csv")


class Facts(NamedTuple):
    size: tuple[int, int]
    signature: int
    digest: str
    """Of the pixels, in an exact survey."""


def signature(rgb8: Pixels) -> int:
    """A perceptual hash: the signs of the 16×16 lowest frequencies of the grey picture."""
    grey = cv2.cvtColor(np.ascontiguousarray(rgb8), cv2.COLOR_RGB2GRAY).astype(np.float32)
    frequencies = cv2.dct(cv2.resize(grey, (64, 64), interpolation=cv2.INTER_AREA))[:16, :16]
    return int.from_bytes(np.packbits(frequencies > 0).tobytes())


def central_square(pixels: Pixels, side: int | None) -> Pixels:
    if side is None:
        return pixels
    top, left = (max(0, length - side) // 2 for length in pixels.shape[:2])
    return pixels[top : top + side, left : left + side]


def _words(signatures: Iterable[int]) -> NDArray[np.uint64]:
    return np.frombuffer(b"".join(value.to_bytes(32) for value in signatures), np.uint64).reshape(-1, 4)


def _distances(words: NDArray[np.uint64], other: NDArray[np.uint64]) -> NDArray[np.uint64]:
    return np.bitwise_count(words ^ other).sum(axis=1)


class Catalogue:
    """Named signatures, searched for near copies."""

    def __init__(self, signatures: Mapping[str, int]) -> None:
        self.names, self.words = list(signatures), _words(signatures.values())

    def find(self, wanted: int) -> str | None:
        """The nearest entry that shows the same picture."""
        distances = _distances(self.words, _words([wanted]))
        return self.names[distances.argmin()] if self.names and distances.min() <= SAME_PICTURE_BITS else None


def scene_numbers(target_signatures: list[int]) -> list[int]:
    """Equal for pairs of one scene, whose retakes repeat the target with small changes."""
    words, numbers = _words(target_signatures), np.full(len(target_signatures), -1)
    for first in range(len(words)):
        if numbers[first] < 0:
            numbers[(numbers < 0) & (_distances(words, words[first]) <= 2 * SAME_PICTURE_BITS)] = first
    return numbers.tolist()


@cache
def benchmark_signatures() -> dict[str, int]:
    """Of both sides of the benchmark's 600 pairs, so that they are recognised where they are not on disk."""
    with BENCHMARK_SIGNATURES.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return {
        f"{row['dataset']}/{row['image']} ({side})": int(row[side], 16) for row in rows for side in ("input", "target")
    }


class Survey:
    """Remembers what it has seen, so that sources which share pictures read them once."""

    def __init__(self, exact: bool = False) -> None:
        self.exact = exact
        self._seen: dict[tuple[Stored, int | None], Facts] = {}

    def pictures(self, pictures: Iterable[Stored], center_crop: int | None = None) -> dict[Stored, Facts]:
        def examine(stored: Stored) -> Facts | UserError:
            try:
                picture = stored.read(preview=None if center_crop or self.exact else 128)
            except UserError as error:
                return error
            assert picture.full_size
            digest = hashlib.sha256(np.ascontiguousarray(picture.rgb).data).hexdigest() if self.exact else ""
            return Facts(picture.full_size, signature(central_square(picture.rgb8, center_crop)), digest)

        wanted = list(dict.fromkeys(pictures))
        new = [stored for stored in wanted if (stored, center_crop) not in self._seen]
        results = sharded_map(examine, new, "Checking pictures", READING_THREADS)
        if faults := [result for result in results if isinstance(result, UserError)]:
            raise UserError(listing(f"{len(faults)} pictures cannot be read:", faults))
        self._seen |= {
            (s, center_crop): facts for s, facts in zip(new, results, strict=True) if isinstance(facts, Facts)
        }
        return {stored: self._seen[stored, center_crop] for stored in wanted}

    def pairs(self, pairs: list[Pair]) -> dict[Stored, Facts]:
        facts = self.pictures(stored for pair in pairs for stored in (pair.mixed, pair.target))
        faults = (size_fault(pair, facts[pair.mixed].size, facts[pair.target].size) for pair in pairs)
        if unequal := list(filter(None, faults)):
            raise UserError(listing("A pair's pictures must have one size. Replace or remove these:", unequal))
        return facts


def size_fault(pair: Pair, mixed: tuple[int, ...], target: tuple[int, ...]) -> str | None:
    if mixed[:2] == target[:2]:
        return None
    return f"{pair.mixed} is {mixed[1]}×{mixed[0]}, but {pair.target} is {target[1]}×{target[0]}"
