"""Table 1 of Rivas 2013, rebuilt from the data, beside the paper's figures.

    python benchmarks/table1.py [DATA] [--work FOLDER] [--rows NAME ...]

Figures are pooled F in per cent, with exact pairs. As in the paper, MEA and the centroid take the
best gamma for each test set. Models, checkpoints and rows are kept in the work folder, so a run
that was stopped goes on where it was; delete a row's files to make it again.
"""

import argparse
import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from time import process_time
from typing import Any, NamedTuple

import rnagc
from rnagc.runtime.accuracy import GAMMAS
from rnagc.runtime.evaluation import pooled_f, predict
from rnagc.runtime.formats import open_output
from rnagc.runtime.parameters.census import free_parameters

TESTS = ("TestSetA", "TestSetB")
DECODERS = {"best": (1.0,), "mea": GAMMAS, "centroid": GAMMAS}


class Row(NamedTuple):
    model: str
    """An architecture to train, a built-in model, or a file beside the data folder."""
    source: str
    """Where the values come from."""
    training: Mapping[str, Any] | None = None
    paper: str = ""
    """The paper's name for the row, and its F on the two test sets."""


def counted(architecture: str, paper: str = "", **constants: str) -> Row:
    training = {"weights": [1, 2], "constants": constants}
    return Row(architecture, "ML, TrainSetA + 2 x TrainSetB", training, paper)


ROWS = {
    "g6": counted("g6", "g6: 49.1 / 47.5"),
    "basic": counted("basic", "basic: 56.9 / 56.5"),
    "contrafold": counted("contrafold", "CONTRAfoldG: 58.3 / 58.6", pairs="any"),
    "viennarnag": counted("viennarnag", "ViennaRNAG: 60.2 / 59.4"),
    "variant": counted("viennarnag_bulge2_ld_mdangle", "its variant: 60.5 / 59.5"),
    "nn-ml": counted("nearest_neighbor"),
    "turner1999": Row("turner1999", "Turner 1999", paper="UNAFold, best: 51.0 / 51.3"),
    "turner2004": Row("turner2004", "Turner 2004", paper="RNAstructure, centroid: 53.5 / 53.8"),
    "nn-cml": Row(
        "nearest_neighbor",
        "CML from Turner 2004, TrainSetA + TrainSetB",
        {"method": "online", "start": "turner2004", "passes": 2, "l2": 10.0, "rate": 0.05},
        "Simfold BL*, best: 56.5 / 55.3",
    ),
    "contextfold": Row(
        "contextfold",
        "online with a margin, TrainSetA + TrainSetB",
        {"method": "online", "loss": "hinge", "margin": 1.0, "passes": 3},
        "ContextFold, best: 64.4 / 49.0",
    ),
    "contrafold-2.02": Row(
        "reference/contrafold.params.complementary",
        "CONTRAfold's weights",
        paper="CONTRAfold 2.02: 57.2 / 57.9",
    ),
    "eternafold": Row("reference/EternaFoldParams.v1", "EternaFold's weights"),
}


def model_of(name: str, data: Path, work: Path, threads: int | None) -> rnagc.Model:
    row, saved = ROWS[name], work / f"{name}.json.gz"
    if row.training is None:
        return rnagc.load(data.parent / row.model if "/" in row.model else row.model)
    if not saved.exists():
        sets = [data / "rivas2012" / f"TrainSet{letter}.sto" for letter in "AB"]
        checkpoint = work / f"{name}.npz" if "method" in row.training else None
        began = process_time()
        model = rnagc.train(row.model, sets, **row.training, checkpoint=checkpoint, threads=threads)
        print(f"{name}: trained in {process_time() - began:.1f} s of CPU", file=sys.stderr)
        model.save(saved)
    return rnagc.load(saved)


def figures(name: str, data: Path, work: Path, threads: int | None) -> dict[str, Any]:
    saved = work / f"{name}.row.json"
    if not saved.exists():
        model = model_of(name, data, work, threads)
        total = free_parameters(model.grammar, model.parameters).total
        found: dict[str, Any] = {
            "architecture": model.grammar.name,
            "scheme": model.scheme,
            "parameters": total.probabilistic if model.scheme == "probabilistic" else total.weights,
        }
        for test in TESTS:
            records = list(rnagc.read(data / "rivas2012" / f"{test}.sto"))
            found[test] = {
                decoder: float(pooled_f(records, guesses).max())
                for decoder, guesses in predict(model, records, DECODERS, threads).items()
            }
        with open_output(saved) as stream:
            json.dump(found, stream)
    return dict(json.loads(saved.read_text(encoding="utf-8")))


def show(cells: Sequence[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("--work", type=Path, default=Path("build/table1"))
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS), metavar="NAME")
    parser.add_argument("-j", "--threads", type=int)
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)

    headings = ["architecture", "scheme", "values", "parameters", *DECODERS, "the paper"]
    print(f"Pooled F on {' / '.join(TESTS)}\n")
    show(headings)
    show(["---"] * len(headings))
    for name in arguments.rows:
        row = ROWS[name]
        found = figures(name, arguments.data.resolve(), arguments.work, arguments.threads)
        scores = [
            " / ".join(f"{100 * found[x][decoder]:.1f}" for x in TESTS) for decoder in DECODERS
        ]
        about = [f"`{found['architecture']}`", found["scheme"], row.source]
        show([*about, f"{found['parameters']:,}", *scores, row.paper])


if __name__ == "__main__":
    main()
