"""turner2004 beside ViennaRNA, on one thread, through the Python API of each.

python benchmarks/speed.py [--lengths 100 300] [--sequences FILE] [--plot speed.svg]
"""

from __future__ import annotations

import argparse
from collections import deque
from statistics import geometric_mean

from timing import random_sequences, seconds, vienna_seconds

import rnagc

MODEL = rnagc.load("turner2004")
TASKS = ("MFE", "pair probabilities")


def compare(label: str, sequences: list[str]) -> list[tuple[float, float]]:
    """Print a row of the table. Returns our seconds per sequence and the peer's, for each task."""
    ours = seconds(
        lambda: deque((MODEL.fold(sequence, "best") for sequence in sequences), 0),
        lambda: deque((MODEL.ensemble(sequence).pair_probabilities for sequence in sequences), 0),
        rounds=3,
    )
    count = len(sequences)
    times = [(a / count, b / count) for a, b in zip(ours, vienna_seconds(sequences), strict=True)]
    cells = (f"{1e3 * peer:,.1f} | {1e3 * own:,.2f} | {peer / own:.0f}x" for own, peer in times)
    print(f"| {label} | {' | '.join(cells)} |", flush=True)
    return times


def plot(rows: dict[int, list[tuple[float, float]]], path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 3), layout="constrained")
    for task, axes in enumerate(figure.subplots(1, 2, sharey=True)):
        for tool, name in enumerate(("rnagc", "ViennaRNA")):
            axes.loglog(list(rows), [row[task][tool] for row in rows.values()], "o-", label=name)
        axes.set(title=TASKS[task], xlabel="length (nt)", ylabel="" if task else "seconds")
        axes.legend(frameon=False)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lengths", type=int, nargs="*", default=[100, 300, 1000, 3000])
    parser.add_argument("--sequences", help="also time every tenth record of this file")
    parser.add_argument("--plot", help="draw the times into this file")
    arguments = parser.parse_args()

    print("| nt | ViennaRNA MFE, ms | rnagc | | ViennaRNA pair probabilities, ms | rnagc | |")
    print("|---|---:|---:|---:|---:|---:|---:|")
    rows = {
        n: compare(f"{n:,}", random_sequences(n, max(1, 2_000_000 // n**2), seed=n))
        for n in arguments.lengths
    }
    if arguments.sequences:
        compare("real", [record.sequence for record in rnagc.read(arguments.sequences)][::10])
    for task, name in enumerate(TASKS if rows else ()):
        mean = geometric_mean(row[task][1] / row[task][0] for row in rows.values())
        print(f"{name}: a geometric mean of {mean:.0f}x over the random sequences")
    if arguments.plot:
        plot(rows, arguments.plot)


if __name__ == "__main__":
    main()
