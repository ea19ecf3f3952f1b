"""Running the command as a user would, in this process or in one of its own."""

import os
import subprocess
import sys

import numpy as np
from click.testing import CliRunner

from rnagc.cli.main import rnagc as group

COMMAND = [sys.executable, "-m", "rnagc.cli"]
TRNA = "GCGGAUUUAGCUCAGUUGGGAGAGCGCCAGACUGAAGAUCUGGAGGUCCUGUGUUCGAUCCACAGAAUUCGCACCA"


def invoke(*arguments, stdin=None):
    return CliRunner().invoke(group, list(map(str, arguments)), stdin, catch_exceptions=False)


def environment(**changes):
    return os.environ | {name: str(value) for name, value in changes.items()}


def spawn(*arguments, stdin="", command=COMMAND, **changes):
    return subprocess.run(
        [*command, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        text=True,
        env=environment(**changes),
    )


def random_sequences(count, length, seed=0):
    codes = np.random.default_rng(seed).integers(0, 4, (count, length))
    return [row.tobytes().decode() for row in np.frombuffer(b"ACGU", np.uint8)[codes]]


def fasta(sequences):
    return "".join(f">s{k}\n{sequence}\n" for k, sequence in enumerate(sequences))
