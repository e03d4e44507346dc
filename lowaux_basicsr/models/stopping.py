"""Ending a run between two iterations, on all ranks together."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

import torch
import torch.distributed as dist

from ..ranks import gather


class StopRequest:
    def __init__(self) -> None:
        self.reason: str | None = None

    @contextmanager
    def on_signals(self) -> Iterator[None]:
        """Ctrl-C and SIGTERM ask for a stop instead of forcing one. A second Ctrl-C forces it."""

        def ask(number: int, _frame: object) -> None:
            if self.reason and number == signal.SIGINT:
                raise KeyboardInterrupt
            self.reason = f"Stopped by {signal.Signals(number).name}."

        previous = {number: signal.signal(number, ask) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    def agreed(self, device: torch.device) -> str | None:
        """Any rank's reason to stop."""
        if not dist.is_initialized():
            return self.reason
        asked = torch.tensor(int(self.reason is not None), device=device)
        dist.all_reduce(asked)
        return next(filter(None, gather(lambda: self.reason))) if asked.item() else None
