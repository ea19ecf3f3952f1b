"""Mean F on the 24 RNAs of Hajdin et al. 2013, without SHAPE and with it.

python benchmarks/probing.py [DATA [MODEL...]]

Each RNA's learned likelihood is fitted to the other 23. Pseudoknots count as reference pairs.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from timing import DATA, RNA

import rnagc
from rnagc.runtime.accuracy import MEASURES, count, measure
from rnagc.runtime.engine.evidence import Floats
from rnagc.runtime.loading import built_in_models


def vienna(sequence: str, shape: Floats | None = None) -> str:
    compound = RNA.fold_compound(sequence)
    if shape is not None:
        compound.sc_add_SHAPE_deigan([-999.0, *np.nan_to_num(shape, nan=-999)], 1.8, -0.6)
    return str(compound.mfe()[0])


def main(data: str | Path = DATA, *names: str) -> None:
    folder = Path(data, "shape")
    rnas = [
        (
            sequence,
            known or "",
            rnagc.read_reactivities(folder / f"hajdin2013/{name}.dat", sequence),
        )
        for name, sequence, known, *_ in rnagc.read(folder / "hajdin2013.dbn")
    ]
    learned = [rnagc.Likelihood.fit(rnas[:k] + rnas[k + 1 :]) for k in range(len(rnas))]

    def row(name: str, decoder: str, predictions: Sequence[Sequence[str]]) -> None:
        references = [known for _, known, _ in rnas]
        counts = (
            count(references, one, pseudoknots=True) for one in zip(*predictions, strict=True)
        )
        means = (f"{measure(one)[:, MEASURES.index('f')].mean():9.3f}" for one in counts)
        print(f"{name:26}{decoder:15}{''.join(means)}", flush=True)

    print(f"{'model':26}{'decoder':15}{'none':>9}{'Deigan':>9}{'learned':>9}")
    row("ViennaRNA", "best", [(vienna(x), vienna(x, shape)) for x, _, shape in rnas])
    for name in names or built_in_models():
        model = rnagc.load(name)
        ensembles = [
            (
                model.ensemble(x),
                model.ensemble(x, shape=shape),
                model.ensemble(x, shape=shape, shape_method=method),
            )
            for (x, _, shape), method in zip(rnas, learned, strict=True)
        ]
        own = model.decoder if model.decoder == "best" else f"{model.decoder} {model.gamma}"
        row(name, own, [[one.decode().structure for one in three] for three in ensembles])
        if name == "turner2004":
            row(name, "threshknot", [[x.threshknot().structure for x in e] for e in ensembles])


if __name__ == "__main__":
    main(*sys.argv[1:])
