"""Every feature, on small and large input, in Python and as a command, beside ViennaRNA.

python benchmarks/features.py [--data FOLDER] [FEATURE...]

Times are CPU milliseconds on one thread, for the whole input. A command's include its start-up.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from timing import DATA, RNA, random_sequences, seconds

import rnagc
from rnagc.runtime.formats import open_output, read_alignments, write_record

MODEL = rnagc.load("turner2004")
Job = Callable[[], object]


class Case(NamedTuple):
    feature: str
    ours: Job
    command: str
    peer: Job | None = None


def compound(sequence: str, **settings: int) -> Any:
    return RNA.fold_compound(sequence, RNA.md(**settings))


def summed(record: rnagc.Record, **settings: int) -> Any:
    """ViennaRNA's partition function, scaled by an energy that is already known."""
    folded = compound(record.sequence, **settings)
    folded.exp_params_rescale(float(record.description))
    folded.pf()
    return folded


def constrained(record: rnagc.Record, constraint: str) -> object:
    folded = compound(record.sequence)
    folded.hc_add_from_db(constraint)
    return folded.mfe()


def save(path: Path, records: list[rnagc.Record]) -> None:
    with open_output(path) as stream:
        for record in records:
            write_record(stream, "dot-bracket", record)


def folding(sequences: list[str], folder: Path) -> Iterator[Case]:
    folds = enumerate(zip(sequences, MODEL.fold_many(sequences), strict=True))
    records = [rnagc.Record(f"r{k}", x, best.structure, str(best.score)) for k, (x, best) in folds]
    path, barred = folder / "input.dbn", folder / "constrained.dbn"
    save(path, records)

    def constraint(record: rnagc.Record) -> str:
        return "xxxxx".ljust(len(record.sequence), ".")

    barred.write_text("".join(f">{r.name}\n{r.sequence}\n{constraint(r)}\n" for r in records))

    def each(function: Callable[[rnagc.Record], object]) -> Job:
        return lambda: sum(function(record) is None for record in records)

    def fold(decoder: str, **options: Any) -> Job:
        return each(lambda r: MODEL.fold(r.sequence, decoder, **options))

    given = f"{path} -m turner2004 -j 1"
    yield Case("fold", fold("best"), f"fold {given}", each(lambda r: compound(r.sequence).mfe()))
    yield Case(
        "mea", fold("mea"), f"fold {given} --decoder mea", each(lambda r: summed(r).MEA(1.0))
    )
    peer = each(lambda r: summed(r).centroid())
    yield Case("centroid", fold("centroid"), f"fold {given} --decoder centroid", peer)
    yield Case("threshknot", fold("threshknot"), f"fold {given} --decoder threshknot")
    ours = each(lambda r: MODEL.ensemble(r.sequence).pair_probabilities)
    yield Case("pairs", ours, f"pairs {given}", each(summed))
    ours = each(lambda r: MODEL.score(r.sequence, r.structure or ""))
    peer = each(lambda r: RNA.eval_structure_simple(r.sequence, r.structure))
    yield Case("score", ours, f"score {given}", peer)
    ours = each(lambda r: MODEL.ensemble(r.sequence).sample(100, 0))
    peer = each(lambda r: summed(r, uniq_ML=1, compute_bpp=0).pbacktrack(100))
    yield Case("sample", ours, f"sample {given} -n 100", peer)
    ours = each(lambda r: MODEL.fold(r.sequence, "best", constraint=constraint(r)))
    peer = each(lambda r: constrained(r, constraint(r)))
    yield Case("constraints", ours, f"fold {barred} -m turner2004 -j 1 -C", peer)
    peer = each(lambda r: compound(r.sequence, max_bp_span=80).mfe())
    yield Case("span", fold("best", max_span=80), f"fold {given} --max-span 80", peer)
    yield Case("evaluate", partial(rnagc.evaluate, path, MODEL, threads=1), f"evaluate {given}")
    yield Case("read", lambda: list(rnagc.read(path)), "")
    yield Case("write", partial(save, folder / "output.dbn", records), "")
    for method in ("ml", "cml", "online", "em"):
        passes = {} if method == "ml" else {"passes": 1}
        command = f"train g6 {path} --method {method} -j 1 -o {folder}/g6.json"
        ours = partial(rnagc.train, "g6", path, method, threads=1, **passes)
        yield Case(method, ours, command + " --passes 1" * bool(passes))


def models(name: str, folder: Path) -> Iterator[Case]:
    command = f"convert {name} --to probabilistic -o {folder}/converted.json"
    weights = rnagc.convert(rnagc.load(name), "weights")
    yield Case("convert", partial(rnagc.convert, weights, "probabilistic"), command)
    yield Case("check", partial(rnagc.check, name), f"check {name}")
    yield Case("compile", partial(rnagc.compile, name, folder), f"compile {name} -o {folder}")


def alignments(path: Path) -> Iterator[Case]:
    found = list(read_alignments(path))
    rows = [[row.upper().replace(".", "-") for row in one.rows] for one in found]
    yield Case(
        "alifold",
        lambda: [rnagc.alifold(one, "rnaalifold") for one in found],
        f"alifold {path} --method rnaalifold -j 1",
        lambda: [RNA.alifold(one) for one in rows],
    )


def report(title: str, cases: Iterator[Case], features: list[str]) -> None:
    for feature, ours, command, peer in cases:
        if features and feature not in features:
            continue
        run = [sys.executable, "-m", "rnagc.cli", *command.split()]
        as_command = partial(subprocess.run, run, check=True, capture_output=True)
        [own] = seconds(ours, rounds=2)
        cells = [f"{1e3 * own:,.1f}", f"{1e3 * seconds(as_command)[0]:,.0f}" if command else ""]
        other = seconds(peer)[0] if peer else None
        cells += [f"{1e3 * other:,.0f}", f"{other / own:.1f}x"] if other else ["", ""]
        print(f"| {feature} | {title} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("features", nargs="*")
    arguments = parser.parse_args()
    real = [record.sequence.upper() for record in rnagc.read(arguments.data / "ArchiveII.dbn")]
    inputs = {
        "100 x 100 nt": random_sequences(100, 100),
        "1 x 1,000 nt": random_sequences(1000),
        "ArchiveII, 20": real[::200],
    }
    print(
        "| feature | input | Python | command | ViennaRNA | ratio |\n|---|---|---:|---:|---:|---:|"
    )
    with TemporaryDirectory() as folder:
        for title, sequences in inputs.items():
            report(title, folding(sequences, Path(folder)), arguments.features)
        for name in ("g6", "turner2004"):
            report(name, models(name, Path(folder)), arguments.features)
    report("85 alignments", alignments(arguments.data / "alignments/test"), arguments.features)


if __name__ == "__main__":
    main()
