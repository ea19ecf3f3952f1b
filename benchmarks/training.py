"""The cost of training, in CPU time on one thread, beside ViennaRNA's pair probabilities.

python benchmarks/training.py [DATA]
"""

import sys
from pathlib import Path

from timing import DATA, seconds, vienna_seconds

import rnagc
from rnagc.runtime.training.data import gather
from rnagc.runtime.training.objective import Objective
from rnagc.runtime.training.settings import Settings
from rnagc.runtime.training.tidying import tidy
from rnagc.runtime.training.workers import Workers


def main() -> None:
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else DATA) / "rivas2012"
    first, second = (folder / f"TrainSet{letter}.sto" for letter in "AB")
    [counting] = seconds(
        lambda: rnagc.train("viennarnag", [first, second, second], threads=1), rounds=2
    )
    print(f"ML of viennarnag on TrainSetA + 2 x TrainSetB: {counting:.1f} s")

    model, settings, workers = rnagc.load("contrafold"), Settings("cml").checked(), Workers(1)
    entries, _ = gather(second, None, settings)
    sequences = [entry.record.sequence for entry in entries]
    references, _ = tidy(model, entries, workers)
    objective = Objective(model, settings, workers)
    gradient, ours = seconds(
        lambda: objective.loss(objective.start, references),
        lambda: [model.ensemble(x).pair_probabilities[0, 0] for x in sequences],
        rounds=3,
    )
    _, theirs = vienna_seconds(sequences)
    print(f"One CML gradient of contrafold over TrainSetB: {gradient:.2f} s")
    print(f"  its pair probabilities: {ours:.2f} s (the gradient takes {gradient / ours:.2f}x)")
    print(f"  ViennaRNA's: {theirs:.2f} s (the gradient takes 1/{theirs / gradient:.1f})")


if __name__ == "__main__":
    main()
