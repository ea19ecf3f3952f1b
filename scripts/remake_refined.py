"""Train the built-in model `refined`, or one of its relatives.

    python scripts/remake_refined.py [DATA]
    python scripts/remake_refined.py [DATA] --recipe rivas -o rivas.json.gz

`rivas` is trained on TrainSetA and TrainSetB alone. The other recipes add one ingredient at a time,
on less data. Test sets are read only to keep their sequences out of training.
"""

import argparse
import hashlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import corpus
import numpy as np

import rnagc
from rnagc.dsl.source import BUILT_IN
from rnagc.runtime import accuracy
from rnagc.runtime.accuracy.provenance import joined
from rnagc.runtime.evaluation import predict
from rnagc.runtime.formats import Record
from rnagc.runtime.loading import load_architecture
from rnagc.runtime.parameters.layout import Layout
from rnagc.runtime.parameters.values import zero_parameters

NAME = "refined"
ABOUT = {
    "description": "Turner 2004 with corrections learned from known structures",
    "credit": "Prior: Mathews et al. 2004; Turner and Mathews 2010. "
    "Structures: Rivas, Lang and Eddy 2012; bpRNA (Danaee et al. 2018, split by Singh et al. "
    "2019); Rfam 14.2 (Kalvari et al. 2021). Validation: bpRNA, and bpRNA-new (Sato et al. 2021)",
}
PRIOR_SCALE = 0.7
"""Turner's energies are too sure of themselves. Training starts at, and pulls to, this share."""
LONG_LOOPS = {"long_loop": -5.0, "in_long": -0.05}
"""The prior for the loops that Turner's model, as it is usually applied, forbids."""
WIDE = 40
"""A table of more values than this has the prior `WIDE_L2`."""
L2, WIDE_L2 = 3, 6
SHORTEST = 50
"""TrainSetA holds hundreds of tiny hairpins and duplexes, which would teach that all is paired."""
LEAST_PAIRED = {"TR0": 0.4}
"""Many of bpRNA's references hold only a few conserved pairs."""
GAMMAS = (1.0, 1.5, 2.0, 2.5, 3.0, 4.0)
DECIMALS = 4


class Recipe(NamedTuple):
    draws: Mapping[str, int]
    """How many records each run draws from each training set; some may come more than once."""
    runs: Sequence[Mapping[str, float]]
    """Options for `rnagc.train`. The weights of the runs are averaged."""
    balance: float = 0.8
    """A record is drawn in inverse proportion to its family's size to this power."""
    longest: int = 500
    architecture: str = NAME
    blend: float = 0.0
    """The share of Turner 2004 in the final weights. It helps with families unlike any seen."""
    scale: float = 0.8
    """Multiplies the final weights, since doubt and margins make probabilities too sure."""
    tuned: bool = False
    """Whether the decoder and gamma are fitted to validation data."""
    filtered: bool = True
    """Whether near copies of test and validation sequences are left out."""
    omitted: Collection[str] = ()
    """Families that are left out."""


PLAIN = {"rate": 0.04, "batch": 24, "passes": 1, "length_power": 0.5}
DOUBT = PLAIN | {"doubt": 1.0, "extra": 0.2}
MARGIN = PLAIN | {"doubt": 2.0, "extra": 0.4, "margin": 0.2}
SMALL = Recipe({"Rfam": 3000}, [DOUBT], longest=250)
RECIPES = {
    "default": Recipe(
        {"Rfam": 7000, "TR0": 1200, "TrainSetA": 700, "TrainSetB": 500},
        [DOUBT, MARGIN],
        blend=0.1,
        scale=0.6,
        tuned=True,
    ),
    "rivas": Recipe(
        {"TrainSetA": 4000, "TrainSetB": 1600},
        [MARGIN | {"extra": 0.6}],
        balance=0.6,
        longest=600,
        blend=0.25,
        filtered=False,
    ),
    "likelihood": SMALL._replace(runs=[PLAIN], architecture="nearest_neighbor"),
    "architecture": SMALL._replace(runs=[PLAIN]),
    "doubt": SMALL,
}
INGREDIENTS = {
    "likelihood": "its tables, trained on 3,000 Rfam rows",
    "architecture": "+ the tables of `refined`",
    "doubt": "+ doubt about the references",
}


def make(name: str, data: Path, threads: int | None = None) -> rnagc.Model:
    model = trained(RECIPES[name], data, threads)
    command = "python scripts/remake_refined.py" + f" --recipe {name}" * (name != "default")
    model = model.replace(provenance={**model.provenance, "command": command})
    return tuned(model, data, threads) if RECIPES[name].tuned else model


def trained(recipe: Recipe, data: Path, threads: int | None = None) -> rnagc.Model:
    start, pools = prior(recipe.architecture, PRIOR_SCALE), training_sets(recipe, data)
    slices = Layout(start.grammar).slices
    wide = [table for table, part in slices.items() if part.stop - part.start > WIDE]
    runs = [
        rnagc.train(
            start,
            drawn(recipe, pools, seed),
            "online",
            l2={"*": L2} | dict.fromkeys(wide, WIDE_L2),
            seed=seed,
            threads=threads,
            **dict[str, Any](options),
        )
        for seed, options in enumerate(recipe.runs)
    ]
    parts = [((1 - recipe.blend) / len(runs), run) for run in runs]
    model = weighted_sum([*parts, (recipe.blend, prior(recipe.architecture, 1.0))])
    provenance = ABOUT | {
        "draws": dict(recipe.draws),
        "blend": recipe.blend,
        "scale": recipe.scale,
        "runs": [run.provenance["settings"] for run in runs],
        "fingerprint": joined(run.provenance["fingerprint"] for run in runs),
    }
    model = model.replace(provenance=provenance, decoder="centroid", gamma=2.0)
    return scaled(model, recipe.scale)


def prior(architecture: str, scale: float) -> rnagc.Model:
    """Turner 2004 in the architecture, whose other tables are zero."""
    grammar, turner = load_architecture(architecture), scaled(rnagc.load("turner2004"), scale)
    zero, known = zero_parameters(grammar).values, turner.parameters.values
    values = {name: known.get(name, x) for name, x in zero.items()}
    model = rnagc.Model(grammar, turner.parameters._replace(values=values))
    return model.with_values({name: x for name, x in LONG_LOOPS.items() if name in values})


def training_sets(recipe: Recipe, data: Path) -> dict[str, list[Record]]:
    names = corpus.TESTS | corpus.VALIDATION if recipe.filtered else ()
    held_out = [record for name in names for record in corpus.read(data, name)]
    pools = {}
    for name in recipe.draws:
        records = [
            x
            for x in corpus.read(data, name)
            if SHORTEST * (name == "TrainSetA") <= len(x.sequence) <= recipe.longest
            and 1 - str(x.structure).count(".") / len(x.sequence) >= LEAST_PAIRED.get(name, 0)
            and x.family not in recipe.omitted
        ]
        pools[name] = corpus.unlike(records, held_out) if held_out else records
    return pools


def drawn(recipe: Recipe, pools: Mapping[str, Sequence[Record]], seed: int) -> list[Record]:
    random, records = np.random.default_rng(seed), []
    for name, count in recipe.draws.items():
        # Evenly spaced draws give each record its share, to within one.
        ends = np.cumsum(shares(pools[name], recipe.balance))
        places = ends.searchsorted((np.arange(count) + random.random()) / count)
        records += [pools[name][k] for k in places]
    return records


def shares(records: Sequence[Record], balance: float) -> np.ndarray[Any, Any]:
    sizes = Counter(record.family for record in records)
    weights = np.array([sizes[record.family] ** -balance for record in records])
    return np.asarray(weights / weights.sum())


def weighted_sum(parts: Sequence[tuple[float, rnagc.Model]]) -> rnagc.Model:
    first = parts[0][1]
    values = {
        name: np.sum([share * one.parameters.values[name] for share, one in parts if share], 0)
        for name in first.parameters.values
    }
    return first.replace(parameters=first.parameters._replace(values=values))


def scaled(model: rnagc.Model, factor: float) -> rnagc.Model:
    """With each weight multiplied, and rounded to keep the file short."""
    layout = Layout(model.grammar, model.parameters)
    vector = np.round(factor * layout.to_vector(model.parameters), DECIMALS)
    parameters = layout.from_vector(vector)._replace(scheme="weights", unknown="mean")
    return model.replace(parameters=parameters)


def tuned(model: rnagc.Model, data: Path, threads: int | None) -> rnagc.Model:
    """With the decoder of the best mean F. The validation sets have about equal say."""
    records = corpus.read(data, "new-families") + corpus.read(data, "VL0")[::2]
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
    validation = {"records": len(records), "mean_f": round(f, 4)}
    provenance = {**model.provenance, "validation": validation}
    return model.replace(decoder=decoder, gamma=gamma, provenance=provenance)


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
