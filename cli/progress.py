"""Counting the records that are done and skipped, with a bar if someone is watching."""

from __future__ import annotations

import sys
from contextlib import AbstractContextManager, ExitStack, nullcontext
from time import monotonic
from typing import Any, Self, TextIO

import click

from rnagc.cli.main import complain
from rnagc.runtime.engine.jobs import watching

_DELAY = 0.5
"""Seconds before a bar appears. Shorter runs do not even import tqdm."""


class Progress(ExitStack):
    """Text goes to `beside` through `write`, so that it never lands in the middle of the bar."""

    def __init__(self, beside: TextIO, unit: str = "records") -> None:
        super().__init__()
        self.done = self.skipped = 0
        self._stream, self._unit = beside, unit
        self._shown, self._shares_screen = sys.stderr.isatty(), beside.isatty()
        self._due = monotonic() + _DELAY
        self._bar: Any = None

    def __enter__(self) -> Self:
        if self._shown:
            self.enter_context(watching(lambda part: self._show(f"{min(part, 1):.0%} of the next")))
        return self

    def write(self, text: str) -> None:
        """Output the text of one finished record."""
        self.done += 1
        if not self._shown:
            self._stream.write(text)
            return
        with self._aside() if self._shares_screen else nullcontext():
            self._stream.write(text)
        self._show()

    def skip(self, error: object) -> None:
        self.skipped += 1
        with self._aside():
            complain(error)

    def conclude(self) -> None:
        """If anything was skipped, say how much and exit with status 1."""
        if not self.skipped:
            return
        if self.done or self.skipped > 1:
            with self._aside():
                click.echo(f"rnagc: {self.skipped:,} skipped, {self.done:,} written", err=True)
        raise click.exceptions.Exit(1)

    def _aside(self) -> AbstractContextManager[None]:
        return nullcontext() if self._bar is None else self._bar.external_write_mode(sys.stderr)

    def _show(self, note: str = "") -> None:
        if self._bar is None:
            if monotonic() < self._due:
                return
            from tqdm import tqdm

            bar = tqdm(unit=f" {self._unit}", initial=self.done, leave=False, miniters=0)
            self._bar = self.enter_context(bar)
        self._bar.set_postfix_str(note, refresh=False)
        self._bar.update(self.done - self._bar.n)
