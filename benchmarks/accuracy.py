"""The model `refined` beside its peers, on every set that it was not trained on.

    python benchmarks/accuracy.py [DATA] [--work FOLDER] [--parts PART ...] [--vienna]

Figures are F in per cent, with exact pairs and 95% bootstrap intervals. Models and counts are kept
in the work folder, so a run that was stopped goes on where it was.
"""

import argparse
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from timing import DATA, RNA, random_sequences, seconds, vienna_seconds

import rnagc
from rnagc.runtime import accuracy
from rnagc.runtime.evaluation import predict
from rnagc.runtime.formats import Record
from rnagc.runtime.structure import nested

sys.path.append(str(Path(__file__).resolve().parents[1] / "scripts"))
import corpus
import remake_refined as remake

Counts = NDArray[np.int64]
F = accuracy.MEASURES.index("f")
SETS = ("new-families", "VL0", "TestSetA", "TestSetB", "TS0", "ArchiveII", "PDB", "Hajdin")
GAMMAS = (1.0, 2.0, 4.0, 8.0)


class Peer(NamedTuple):
    model: str
    """A built-in model, or a file beside the data folder."""
    decoder: str
    gamma: float


PEERS = {
    "ViennaRNA, MFE": Peer("turner2004", "best", 1.0),
    "ViennaRNA, centroid": Peer("turner2004", "centroid", 1.0),
    "CONTRAfold": Peer("reference/contrafold.params.complementary", "mea", 6.0),
    "EternaFold": Peer("reference/EternaFoldParams.v1", "mea", 6.0),
}


class Bench(NamedTuple):
    data: Path
    work: Path
    threads: int | None
    vienna: bool

    def counts(
        self, model: rnagc.Model, wanted: Mapping[str, Sequence[Any]], name: str
    ) -> dict[str, Counts]:
        """For each decoder, gammas by sequences by `accuracy.COUNTS`."""
        key = remake.digest(model, wanted)
        return self._kept(key, name, lambda records: predict(model, records, wanted, self.threads))

    def own(self, model: rnagc.Model, name: str) -> Counts:
        """At the model's default decoder and gamma."""
        return np.asarray(
            self.counts(model, {model.decoder: [model.gamma]}, name)[model.decoder][0]
        )

    def swept(self, peer: Peer, name: str) -> dict[str, Counts]:
        model = rnagc.load(self.data.parent / peer.model if "/" in peer.model else peer.model)
        other = {"mea": (6.0,)} if "/" in peer.model else {"best": (1.0,)}
        return self.counts(model, {"centroid": GAMMAS} | other, name)

    def peer(self, peer: Peer, name: str) -> Counts:
        if self.vienna and peer.model == "turner2004":
            return np.asarray(self._kept("vienna", name, vienna_structures)[peer.decoder][0])
        return np.asarray(self.swept(peer, name)[peer.decoder][0])

    def beside_peers(self, model: rnagc.Model, name: str) -> list[Counts]:
        return [self.own(model, name), *(self.peer(x, name) for x in PEERS.values())]

    def _kept(
        self,
        key: str,
        name: str,
        fold: Callable[[list[Record]], Mapping[str, Sequence[Sequence[str]]]],
    ) -> dict[str, Counts]:
        saved = self.work / f"{key}.{name}.npz"
        if not saved.exists():
            records = read(self.data, name)
            truth = accuracy.pack([record.structure or "" for record in records])
            found: dict[str, Any] = {
                decoder: [accuracy.compare(truth, accuracy.pack(one)) for one in guesses]
                for decoder, guesses in fold(records).items()
            }
            np.savez(saved, **found)
        with np.load(saved) as arrays:
            return dict(arrays)


read = cache(corpus.read)


def vienna_structures(records: list[Record]) -> dict[str, list[list[str]]]:
    best, centroids = [], []
    for record in records:
        compound = RNA.fold_compound(record.sequence)
        structure, energy = compound.mfe()
        compound.exp_params_rescale(energy)
        compound.pf()
        best.append(structure)
        centroids.append(compound.centroid()[0])
    return {"best": [best], "centroid": [centroids]}


def figure(counts: Counts, average: str) -> float:
    values = accuracy.measure(counts.sum(0, keepdims=True) if average == "pooled" else counts)
    return 100 * float(values[:, F].mean())


def with_interval(counts: Counts, average: str) -> str:
    low, high = 100 * accuracy.bootstrap(counts)[average][:, F]
    return f"{figure(counts, average):.1f} ({low:.1f}-{high:.1f})"


def table(title: str, headings: Sequence[str], rows: Iterator[Sequence[object]]) -> None:
    print(f"\n{title}\n")
    for group in ([headings, ["---"] * len(headings)], rows):
        for cells in group:
            print("|", " | ".join(map(str, cells)), "|", flush=True)


def peers(bench: Bench) -> None:
    model = rnagc.load(remake.NAME)

    def rows(average: str) -> Iterator[Sequence[object]]:
        for name in SETS:
            columns = bench.beside_peers(model, name)
            tried = [x for peer in PEERS.values() for x in bench.swept(peer, name).values()]
            best = max(figure(counts, average) for one in tried for counts in one)
            label = name + " (validation)" * (name in corpus.VALIDATION)
            intervals = [with_interval(counts, average) for counts in columns]
            yield [label, f"{len(columns[0]):,}", *intervals, f"{best:.1f}"]

    headings = ["set", "RNAs", f"`{remake.NAME}`", *PEERS, "any peer, best gamma"]
    table("Mean F per sequence", headings, rows("per_sequence"))
    table("Pooled F", headings, rows("pooled"))


def families(bench: Bench) -> None:
    name = "new-families"
    models = bench.beside_peers(rnagc.load(remake.NAME), name)
    labels = [record.family for record in read(bench.data, name)]
    _, family, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    means = 100 * np.array([np.bincount(family, accuracy.measure(x)[:, F]) for x in models]) / sizes
    weightings = {
        "each sequence": sizes,
        "each sequence, less the largest family": sizes * (sizes < sizes.max()),
        "each family": sizes > 0,
        "each family of 3 or more": sizes > 2,
        "each family of 1 or 2": sizes <= 2,
    }

    def row(label: str, weights: NDArray[Any]) -> Sequence[object]:
        kept = np.flatnonzero(weights)
        drawn = np.random.default_rng(0).choice(kept, (5000, len(kept)))
        leads = np.average((means[0] - means[1])[drawn], 1, weights[drawn])
        low, high = np.percentile(leads, [2.5, 97.5])
        figures = (f"{x:.1f}" for x in np.average(means, 1, weights))
        return [label, len(kept), *figures, f"{low:+.1f} to {high:+.1f}"]

    headings = ["counting once", "families", f"`{remake.NAME}`", *PEERS, "lead over the MFE"]
    table(f"Mean F on {name}", headings, (row(*item) for item in weightings.items()))


def rivas(bench: Bench) -> None:
    model = remake.kept("rivas", bench.data, bench.work, bench.threads)

    def rows() -> Iterator[Sequence[object]]:
        for name in ("TestSetA", "TestSetB"):
            found = bench.counts(model, dict.fromkeys(("mea", "centroid"), accuracy.GAMMAS), name)
            best = (max(x, key=partial(figure, average="pooled")) for x in found.values())
            yield [name, *(with_interval(counts, "pooled") for counts in best)]

    title = "Trained on TrainSetA and TrainSetB alone: pooled F at the best gamma"
    table(title, ["set", "MEA", "centroid"], rows())


def ingredients(bench: Bench) -> None:
    def rows() -> Iterator[Sequence[object]]:
        last = "+ more data, two runs averaged, a blend with Turner 2004: `refined`"
        for name, label in {
            "turner2004": "Turner 2004",
            **remake.INGREDIENTS,
            remake.NAME: last,
        }.items():
            if name in remake.INGREDIENTS:
                model = remake.kept(name, bench.data, bench.work, bench.threads)
            else:
                model = rnagc.load(name)
            found = [bench.counts(model, {"centroid": GAMMAS}, x) for x in corpus.VALIDATION]
            best = (max(x["centroid"], key=partial(figure, average="per_sequence")) for x in found)
            yield [label, *(with_interval(counts, "per_sequence") for counts in best)]

    table("Ingredients: mean F of the centroid at its best gamma", ["", *corpus.VALIDATION], rows())


def calibration(bench: Bench) -> None:
    model, path = rnagc.load(remake.NAME), bench.work / "reliability.png"
    records = [x for name in ("TestSetA", "TestSetB", "TS0") for x in read(bench.data, name)]
    cases = ((model.ensemble(x.sequence), x.structure or "") for x in records)
    rnagc.plot.reliability(cases, title="refined, on TestSetA, TestSetB and TS0").save(path)
    print(f"\nThe reliability plot is {path}")

    def cell(model: rnagc.Model, name: str) -> str:
        predicted, found = [], []
        for record in read(bench.data, name):
            left, right, values = model.ensemble(record.sequence).pairs(0.5)
            predicted += [values]
            found += [nested(record.structure or "")[left] == right]
        return " / ".join(f"{np.concatenate(x).mean():.2f}" for x in (predicted, found))

    names, turner = ("TestSetA", "TestSetB", "TS0", "PDB", "Hajdin"), rnagc.load("turner2004")
    both = {remake.NAME: model, "turner2004": turner}
    rows = ([f"`{label}`", *(cell(one, x) for x in names)] for label, one in both.items())
    table("Pairs above one half: mean probability / share in the reference", ["", *names], rows)


def speed(_: Bench) -> None:
    model = rnagc.load(remake.NAME)

    def rows() -> Iterator[Sequence[object]]:
        for length, count in ((300, 10), (1000, 1)):
            sequences = random_sequences(length, count)
            fold = partial(model.fold_many, sequences, threads=1)
            turns = [(*seconds(fold, rounds=2), vienna_seconds(sequences)[1]) for _ in range(3)]
            ours, theirs = np.min(turns, 0)
            times = (f"{1000 * x / count:,.1f}" for x in (ours, theirs))
            yield [f"{length:,}", *times, f"{theirs / ours:.0f}x"]

    headings = ["nt", "`refined`, decoding included", "ViennaRNA's pair probabilities", "ratio"]
    table("Milliseconds of CPU for a random sequence", headings, rows())


PARTS = {part.__name__: part for part in (peers, families, rivas, ingredients, calibration, speed)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", nargs="?", type=Path, default=DATA)
    parser.add_argument("--work", type=Path, default=Path("build/accuracy"))
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument(
        "--vienna", action="store_true", help="run ViennaRNA itself, and not its model in rnagc"
    )
    parser.add_argument("-j", "--threads", type=int)
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(arguments.data.resolve(), arguments.work, arguments.threads, arguments.vienna)
    for name in arguments.parts:
        PARTS[name](bench)


if __name__ == "__main__":
    main()
