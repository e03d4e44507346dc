"""`options`: the shipped options files, for a user without a checkout."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from ..files import write_text


def add_to(commands: Any) -> None:
    summary = "copy the shipped options files into a folder"
    parser = commands.add_parser("options", help=summary, description=summary)
    parser.add_argument("-o", "--output", type=Path, default=Path("options"), metavar="FOLDER", help="default: options")
    parser.set_defaults(run=run)


def run(args: Namespace) -> None:
    from ..config.reading import SHIPPED

    for shipped in sorted(SHIPPED.rglob("*.yml")):
        copy = args.output.expanduser() / shipped.relative_to(SHIPPED)
        if copy.exists():
            print(f"kept   {copy}")
        else:
            write_text(copy, shipped.read_text(encoding="utf-8"))
            print(f"wrote  {copy}")
