"""A run's folders: one owner at a time, and nothing overwritten."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from . import compat  # noqa: F401  # isort: skip
from basicsr.utils import get_time_str

from ..errors import UserError
from ..files import PARTIAL, write_text
from ..ranks import on_first_rank


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """The lock ends with the process, however that ends."""
    lock = FileLock(folder.with_name(f".{folder.name}.lock"), timeout=0)

    def acquire() -> None:
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise UserError(f"Another run is using {folder}. Wait for it, or use --force_yml name=ANOTHER.") from None
        except OSError as error:
            raise UserError(f"Cannot write in {folder.parent}: {error.strerror}. Run from another folder.") from error

    on_first_rank(acquire)
    try:
        yield
    finally:
        lock.release()


def tensorboard_folder(opt: dict[str, Any]) -> Path:
    return Path.cwd() / "tb_logger" / opt["name"] if opt["is_train"] else Path(opt["path"]["log"], "tb_logger")


def _archive(folder: Path) -> None:
    """Under BasicSR's name for an earlier run."""
    if folder.exists():
        stem = f"{folder}_archived_{get_time_str()}"
        names = (Path(f"{stem}_{number}" if number else stem) for number in itertools.count())
        print(
            f"The earlier {folder} is now {folder.rename(next(name for name in names if not name.exists()))}",
            flush=True,
        )


def set_up(opt: dict[str, Any], continues: bool, resolved: dict[str, Any], file_name: str) -> None:
    """Make the folders, and store the options with bases and overrides applied, as a file that runs again."""
    folder = Path(opt["path"]["log"])

    def make() -> None:
        if not continues:
            _archive(folder)
            _archive(tensorboard_folder(opt))
        for name in ("models", "training_states") if opt["is_train"] else ():
            (folder / name).mkdir(parents=True, exist_ok=True)
            for leftover in (folder / name).glob(f"{PARTIAL}*"):
                leftover.unlink()
        write_text(folder / file_name, yaml.safe_dump(resolved, sort_keys=False, allow_unicode=True))

    on_first_rank(make)
