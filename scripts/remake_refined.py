"""Train the built-in model `refined`, or one of its relatives.

    python scripts/remake_refined.py [DATA]
    python scripts/remake_refined.py [DATA] --recipe rivas -o rivas.json.gz

`rivas` is trained on TrainSetA and TrainSetB alone. The other recipes add one ingredient at a time,
on less data. Test sets are read only to keep their sequences out of training.
"""

import argparse
import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import corpus
import numpy as np

import rnagc
from rnagc.dsl.source import BUILT_IN
from rnagc.runtime import accuracy
from rnagc.runtime.evaluation import predict
from rnagc.runtime.formats import Record
from rnagc.runtime.loading import load_architecture
from rnagc.runtime.parameters.layout import Layout
from rnagc.runtime.structure import nested

NAME = "refined"
ABOUT = {
    "description": "Turner 2004 with corrections learned from known structures",
    "credit": "Prior: Mathews et al. 2004; Turner and Mathews 2010. "
    "Structures: Rivas, Lang and Eddy 2012; bpRNA (Danaee et al. 2018, split by Singh et al. "
    "2019); Rfam 14.2 (Kalvari et al. 2021). Validation: bpRNA, and bpRNA-new (Sato et al. 2021)",
}
PRIOR_SCALE = 0.7
"""Turner's energies are too sure of themselves. Training starts at, and pulls to, this share."""
WIDE = 40
"""A table of more values than this has the prior `wide_l2`."""
SCALES = (0.6, 0.7, 0.8, 0.9)
GAMMAS = (1.0, 1.5, 2.0, 3.0, 4.0, 6.0)
DECIMALS = 4


class Recipe(NamedTuple):
    draws: Mapping[str, int]
    """How many records to draw from each training set; some may come more than once."""
    options: Mapping[str, float]
    """For `rnagc.train`."""
    l2: float
    wide_l2: float
    balance: float = 0.8
    """A record is drawn in inverse proportion to its family's size to this power."""
    longest: int = 500
    architecture: str = NAME
    blend: float = 0.0
    """The share of Turner 2004 in the final weights. It helps with families unlike any seen."""
    filtered: bool = True
    """Whether near copies of test and validation sequences are left out."""
    finished: bool = False
    """Whether the scale of the weights, the decoder and gamma are fitted to validation data."""


PLAIN = {"rate": 0.02, "batch": 24, "passes": 1, "length_power": 0.5}
DOUBT = PLAIN | {"doubt": 2.0, "extra": 0.4}
SMALL = Recipe({"Rfam": 1600, "TrainSetA": 300, "TrainSetB": 100}, DOUBT, 15, 60, longest=200)
RECIPES = {
    "default": Recipe(
        {"Rfam": 5000, "TR0": 1200, "TrainSetA": 1400, "TrainSetB": 400},
        DOUBT,
        l2=15,
        wide_l2=60,
        longest=400,
        blend=0.3,
        finished=True,
    ),
    "rivas": Recipe(
        {"TrainSetA": 4800, "TrainSetB": 1300},
        PLAIN | {"rate": 0.03, "margin": 0.3, "doubt": 3.0, "extra": 1.0},
        l2=2,
        wide_l2=2,
        filtered=False,
    ),
    "likelihood": SMALL._replace(options=PLAIN, architecture="nearest_neighbor"),
    "architecture": SMALL._replace(options=PLAIN),
    "doubt": SMALL,
    "blend": SMALL._replace(blend=0.3),
}
INGREDIENTS = {
    "likelihood": "its tables, trained on 2,000 short RNAs",
    "architecture": "+ the tables of `refined`",
    "doubt": "+ doubt about the references",
    "blend": "+ a blend with Turner 2004",
}


def make(name: str, data: Path, threads: int | None = None) -> rnagc.Model:
    recipe = RECIPES[name]
    start = scaled(rnagc.load("turner2004"), PRIOR_SCALE)
    layout = Layout(load_architecture(recipe.architecture))
    wide = [table for table, part in layout.slices.items() if part.stop - part.start > WIDE]
    model = rnagc.train(
        recipe.architecture,
        training_records(recipe, data),
        "online",
        start=start,
        l2={"*": recipe.l2} | dict.fromkeys(wide, recipe.wide_l2),
        threads=threads,
        **dict[str, Any](recipe.options),
    )
    model = blended(model, recipe.blend)
    command = "python scripts/remake_refined.py" + f" --recipe {name}" * (name != "default")
    notes = ABOUT | {"command": command, "draws": dict(recipe.draws), "blend": recipe.blend}
    model = model.replace(provenance={**model.provenance, **notes}, decoder="centroid", gamma=2.0)
    return finished(model, data, threads) if recipe.finished else scaled(model, 1.0)


def training_records(recipe: Recipe, data: Path) -> list[Record]:
    names = corpus.TESTS | corpus.VALIDATION if recipe.filtered else ()
    held_out = [record for name in names for record in corpus.read(data, name)]
    random, drawn = np.random.default_rng(0), []
    for name, count in recipe.draws.items():
        records = [x for x in corpus.read(data, name) if len(x.sequence) <= recipe.longest]
        records = corpus.unlike(records, held_out) if held_out else records
        # Evenly spaced draws give each record its share, to within one.
        ends = np.cumsum(shares(records, recipe.balance))
        places = ends.searchsorted((np.arange(count) + random.random()) / count)
        drawn += [records[k] for k in places]
    return drawn


def shares(records: Sequence[Record], balance: float) -> np.ndarray[Any, Any]:
    sizes = Counter(record.family for record in records)
    weights = np.array([sizes[record.family] ** -balance for record in records])
    return np.asarray(weights / weights.sum())


def blended(model: rnagc.Model, share: float) -> rnagc.Model:
    turner, values = rnagc.load("turner2004").parameters.values, model.parameters.values
    mixed = {name: (1 - share) * x + share * turner.get(name, 0.0) for name, x in values.items()}
    return model.replace(parameters=model.parameters._replace(values=mixed))


def scaled(model: rnagc.Model, factor: float) -> rnagc.Model:
    """With each weight multiplied, and rounded to keep the file short."""
    layout = Layout(model.grammar, model.parameters)
    vector = np.round(factor * layout.to_vector(model.parameters), DECIMALS)
    parameters = layout.from_vector(vector)._replace(scheme="weights", unknown="mean")
    return model.replace(parameters=parameters)


def finished(model: rnagc.Model, data: Path, threads: int | None) -> rnagc.Model:
    """With the scale of the best Brier score, and then the decoder of the best mean F."""
    records = [x for name in corpus.VALIDATION for x in corpus.read(data, name)[::2]]
    scale = min(SCALES, key=lambda factor: brier(scaled(model, factor), records[::2]))
    model = scaled(model, scale)
    truth = accuracy.pack([record.structure or "" for record in records])

    def mean_f(guesses: Sequence[str]) -> float:
        measures = accuracy.measure(accuracy.compare(truth, accuracy.pack(guesses)))
        return float(measures[:, accuracy.MEASURES.index("f")].mean())

    found = predict(model, records, dict.fromkeys(("mea", "centroid"), GAMMAS), threads)
    f, decoder, gamma = max(
        (mean_f(guesses), decoder, gamma)
        for decoder in found
        for gamma, guesses in zip(GAMMAS, found[decoder], strict=True)
    )
    validation = {"records": len(records), "scale": scale, "mean_f": round(f, 4)}
    provenance = {**model.provenance, "validation": validation}
    return model.replace(decoder=decoder, gamma=gamma, provenance=provenance)


def brier(model: rnagc.Model, records: Sequence[Record]) -> float:
    """The squared error of the pair probabilities, less a constant."""
    error = 0.0
    for record in records:
        left, right, values = model.ensemble(record.sequence).pairs(1e-3)
        error += values @ (values - 2 * (nested(record.structure or "")[left] == right))
    return error


def digest(model: rnagc.Model, *more: object) -> str:
    """A short name that changes with the model's rules or weights."""
    found = hashlib.blake2b(repr((model.grammar.source.files[0][1], more)).encode(), digest_size=6)
    for values in model.parameters.values.values():
        found.update(np.asarray(values).tobytes())
    return f"{model.grammar.name}-{found.hexdigest()}"


def kept(name: str, data: Path, work: Path, threads: int | None) -> rnagc.Model:
    """The recipe's model from the work folder, made first if it is not there."""
    if not (saved := work / f"{name}.json.gz").exists():
        make(name, data, threads).save(saved)
    return rnagc.load(saved)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("--recipe", choices=RECIPES, default="default")
    parser.add_argument("-o", "--output", type=Path, help="by default, the built-in model's file")
    parser.add_argument("-j", "--threads", type=int)
    arguments = parser.parse_args()
    if arguments.recipe != "default" and not arguments.output:
        parser.error("only the default recipe replaces the built-in model; give --output")
    model = make(arguments.recipe, arguments.data, arguments.threads)
    model.save(arguments.output or BUILT_IN / f"{NAME}.json.gz")


if __name__ == "__main__":
    main()
