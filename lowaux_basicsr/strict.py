"""The base of every block of options. Each part declares its own; `config.schema` puts them together."""

from os.path import expanduser
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field


class StrictOptions(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        protected_namespaces=(),
        defer_build=True,
    )


def without_nulls(entries: Any) -> Any:
    return {key: value for key, value in entries.items() if value is not None} if isinstance(entries, dict) else entries


def _or_lmdb(path: Path) -> Path:
    packed = Path(f"{path}.lmdb")
    return packed if not path.exists() and packed.exists() else path


def _folder_name(name: str) -> str:
    if not name or name.startswith(".") or any(character in name for character in "/\\\0") or len(name.encode()) > 200:
        raise ValueError("must do as a folder's name: no slash, no leading dot, at most 200 bytes")
    return name


Count = Annotated[int, Field(ge=1, le=64)]
Width = Annotated[int, Field(ge=2, le=8192, multiple_of=2)]
FolderName = Annotated[str, AfterValidator(_folder_name)]
#: A file or folder to read. All are looked for before a run starts.
InputPath = Annotated[Path, AfterValidator(lambda path: Path(expanduser(path)))]
#: Pictures: a folder, or the LMDB that `lowaux prepare --lmdb` puts in its place.
PicturesPath = Annotated[InputPath, AfterValidator(_or_lmdb)]
#: One path or a list of them.
InputPaths = Annotated[list[InputPath], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
#: Marks a mapping from which `name: ~` removes an inherited entry.
Removable = BeforeValidator(without_nulls)
