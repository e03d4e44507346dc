"""`prepare`: from datasets as published to what the options expect."""

from argparse import Namespace
from pathlib import Path
from typing import Any


def add_to(commands: Any) -> None:
    summary = "turn datasets as downloaded, zipped or not, into what the options expect"
    parser = commands.add_parser("prepare", help=summary, description=summary)
    parser.add_argument("downloads", type=Path, nargs="+", metavar="DOWNLOAD")
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("datasets"), metavar="FOLDER", help="default: datasets"
    )
    parser.add_argument("--lmdb", action="store_true", help="write LMDBs; the same options find them")
    parser.set_defaults(run=run)


def run(args: Namespace) -> None:
    from ..data.downloads.preparing import prepare

    if args.lmdb:
        from ..host.lmdb_maker import make_lmdb
    for line in prepare(
        [path.expanduser() for path in args.downloads], args.output.expanduser(), make_lmdb if args.lmdb else None
    ):
        print(line, flush=True)
