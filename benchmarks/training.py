"""The cost of training, in CPU time on one thread, beside ViennaRNA's pair probabilities.

python benchmarks/training.py [DATA]
"""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from time import process_time

import rnagc
from rnagc.runtime.training.data import gather
from rnagc.runtime.training.objective import Objective
from rnagc.runtime.training.settings import Settings
from rnagc.runtime.training.tidying import tidy
from rnagc.runtime.training.workers import Workers


def seconds(job: Callable[[], object], rounds: int = 3) -> float:
    """The best round, which leaves out building kernels."""
    times = []
    for _ in range(rounds):
        began = process_time()
        job()
        times.append(process_time() - began)
    return min(times)


def main() -> None:
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data") / "rivas2012"
    first, second = (folder / f"TrainSet{letter}.sto" for letter in "AB")
    counting = seconds(lambda: rnagc.train("viennarnag", [first, second, second], threads=1), 2)
    print(f"ML of viennarnag on TrainSetA + 2 x TrainSetB: {counting:.1f} s")

    model, settings, workers = rnagc.load("contrafold"), Settings("cml").checked(), Workers(1)
    entries, _ = gather(second, None, settings)
    sequences = [entry.record.sequence for entry in entries]
    references, _ = tidy(model, entries, workers)
    objective = Objective(model, settings, workers)
    gradient = seconds(lambda: objective.loss(objective.start, references))
    ours = seconds(lambda: [model.ensemble(x).pair_probabilities[0, 0] for x in sequences])
    vienna = importlib.import_module("RNA")
    theirs = seconds(lambda: [vienna.fold_compound(x).pf() for x in sequences], 1)
    print(f"One CML gradient of contrafold over TrainSetB: {gradient:.2f} s")
    print(f"  its pair probabilities: {ours:.2f} s (the gradient takes {gradient / ours:.2f}x)")
    print(f"  ViennaRNA's: {theirs:.2f} s (the gradient takes 1/{theirs / gradient:.1f})")


if __name__ == "__main__":
    main()
