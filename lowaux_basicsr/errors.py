"""Faults that the user can put right."""

from collections.abc import Iterable


class UserError(Exception):
    """The message names the cause and the remedy; commands print it without a traceback."""


def listing(heading: str, items: Iterable[object], most: int = 20) -> str:
    """A heading over an indented list, cut short after `most` items."""
    lines = [f"  - {item}" for item in items]
    if len(lines) > most:
        lines[most:] = [f"  ... and {len(lines) - most} more"]
    return "\n".join([heading, *lines])
