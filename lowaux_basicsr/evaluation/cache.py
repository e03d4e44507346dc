"""Scores from earlier tests, under the hash of the method, the data and the protocol that gave them."""

import hashlib
import json
from pathlib import Path

from .. import __version__
from ..files import write_text
from .evaluator import ImageResult
from .metrics import Scores


class ScoreCache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _path(self, fingerprints: tuple[str, ...]) -> Path:
        return self.folder / f"{hashlib.sha256(ascii([__version__, fingerprints]).encode()).hexdigest()}.json"

    def get(self, fingerprints: tuple[str, ...], method: str, dataset: str) -> list[ImageResult] | None:
        try:
            rows = json.loads(self._path(fingerprints).read_bytes())
            return [ImageResult(method, dataset, image, Scores(*scores), *errors) for image, scores, *errors in rows]
        except (OSError, ValueError, TypeError):
            return None

    def put(self, entries: dict[tuple[str, ...], list[ImageResult]]) -> None:
        for fingerprints, results in entries.items():
            write_text(self._path(fingerprints), json.dumps([result[2:] for result in results]))
