"""The entry point: finding a command, and turning failures into exit statuses."""

from __future__ import annotations

import gc
import io
import os
import signal
import sys
from importlib import import_module
from typing import Any

import click

from rnagc import Error, __version__

COMMANDS = (
    "fold",
    "pairs",
    "score",
    "alifold",
    "train",
    "alitrain",
    "evaluate",
    "sample",
    "subopt",
    "measure",
    "calibrate",
    "convert",
    "emit",
    "show",
    "plot",
    "models",
    "check",
    "compile",
)  # fmt: skip
"""Each is the function `command` in the module of its name, which is imported only when needed."""

_INTERRUPTED, _PIPE_CLOSED, _TERMINATED = 130, 141, 143  # as a shell reports these signals


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"rnagc.cli.{cmd_name}").command
        command.name = cmd_name
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except Error as error:
            complain(error)
        except BrokenPipeError:
            # Python would otherwise fail again, aloud, when it flushes on its way out.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(_PIPE_CLOSED)
        except OSError as error:
            complain(": ".join(map(str, filter(None, (error.filename, error.strerror or error)))))
        except MemoryError:
            complain("out of memory")
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)
        raise click.exceptions.Exit(1)


def complain(error: object) -> None:
    """Write an error to standard error. A grammar's diagnostics carry their own labels."""
    text = str(error)
    click.echo(text if ": error: " in text else f"rnagc: error: {text}", err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="rnagc")
def rnagc() -> None:
    """Compile, train and fold with models of RNA secondary structure.

    \b
    Examples:
      rnagc fold rnas.fa
      rnagc check mine.rnag
      rnagc fold --help

    Exit status: 0 done, 1 bad input or a failed check, 2 bad usage.
    """


def main() -> None:
    # OpenBLAS would start a thread per core as NumPy loads, and we have no work for them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage; nor is a last collection of any use.
    gc.set_threshold(100_000)
    # A cluster ends a job with SIGTERM. Unwinding removes the draft of its output.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the caller, as in 2>&-
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):  # as in files, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        rnagc(prog_name="rnagc")
    finally:
        gc.freeze()
