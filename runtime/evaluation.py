"""A model's accuracy on known structures, and the decoder that makes it highest."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Unpack

import numpy as np
from numpy.typing import NDArray

from rnagc.codegen.toolchain import BuildError
from rnagc.dsl.errors import Error
from rnagc.runtime import accuracy
from rnagc.runtime.accuracy import GAMMAS, Report
from rnagc.runtime.batch import ordered_map
from rnagc.runtime.distribution import Gamma, settle_decoder
from rnagc.runtime.engine.engine import NoStructureError
from rnagc.runtime.ensemble import Ensemble
from rnagc.runtime.formats import Record
from rnagc.runtime.formats.gathering import Data, records_of
from rnagc.runtime.formats.streams import StrPath
from rnagc.runtime.loading import load
from rnagc.runtime.model import Model
from rnagc.runtime.options import Options

if TYPE_CHECKING:
    from concurrent.futures import Executor

Gammas = Sequence[Gamma]
_COARSE = (0.25, 1.0, 2.0, 4.0, 8.0, 32.0)
_FINE = GAMMAS[2:23]


def evaluate(
    data: Data,
    model: StrPath | Model | None = None,
    decoder: str | None = None,
    gamma: Gamma | None = None,
    *,
    sweep: bool | Sequence[float] = False,
    predictions: Data | None = None,
    pseudoknots: bool = False,
    resamples: int = 1000,
    seed: int = 0,
    details: bool = False,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[], object] | None = None,
    **options: Unpack[Options],
) -> Report:
    """Score a model, or another tool's `predictions`, against the structures in `data`.

    With `sweep`, the figures are those of the gamma with the best pooled F, among those given or
    from 2^-5 to 2^10. `progress` is called after each sequence. The report is plain JSON data.
    """
    if isinstance(data, Model):
        raise Error("evaluate takes the data first, and then the model")
    references = scorable(data)
    about: Report = {}
    guesses: Sequence[str] | Mapping[float, Sequence[str]]
    training = None
    if predictions is not None:
        if sweep or options or any(x is not None for x in (model, decoder, gamma)):
            raise Error("predictions are scored as they are, with no model, decoder or gamma")
        guesses = accuracy.match(references, records_of(predictions))
    else:
        model = model if isinstance(model, Model) else load(model)
        if sweep and gamma is not None:
            raise Error("give a gamma or sweep over many, but not both")
        swept = GAMMAS if sweep is True else sweep or ()
        own = model.decoder, model.gamma
        decoder, gamma = settle_decoder(own, decoder, swept[0] if swept else gamma)
        gammas: Gammas = swept or [gamma]
        wanted = {decoder: gammas}
        found = predict(model, references, wanted, threads, executor, progress, **options)[decoder]
        guesses = dict(zip(swept, found, strict=True)) if swept else found[0]
        about = {"architecture": model.grammar.name, "decoder": decoder}
        about["gamma"] = None if decoder == "best" else gammas[0]
        training = model.provenance.get("fingerprint")
    return about | accuracy.evaluate(
        references,
        guesses,
        pseudoknots=pseudoknots,
        resamples=resamples,
        seed=seed,
        training=training if isinstance(training, str) else None,
        details=details,
    )


def scorable(data: Data) -> list[Record]:
    """The records, each of which must have a structure."""
    records = records_of(data)
    if not records:
        raise Error("there are no references to score against")
    for record in records:
        if record.structure is None:
            raise record.error("there is no reference structure to score against")
    return records


def predict(
    model: Model,
    records: Sequence[Record],
    wanted: Mapping[str, Gammas],
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[], object] | None = None,
    **options: Unpack[Options],
) -> dict[str, list[Sequence[str]]]:
    """For each decoder and each of its gammas, a structure per record. Each is folded once.

    A sequence that the model cannot derive is predicted to have no pairs.
    """

    def structures(record: Record) -> list[list[str]]:
        try:
            ensemble = model.ensemble(record.sequence, **options)
            return [_decode(ensemble, decoder, gammas) for decoder, gammas in wanted.items()]
        except NoStructureError:
            return [["." * len(record.sequence)] * len(gammas) for gammas in wanted.values()]
        except BuildError:
            raise
        except Error as error:
            raise record.error(error) from None

    rows = []
    for row in ordered_map(structures, records, lambda x: len(x.sequence), threads, executor):
        rows.append(row)
        if progress:
            progress()
    return {
        decoder: list(zip(*(row[k] for row in rows), strict=True))
        for k, decoder in enumerate(wanted)
    }


def _decode(ensemble: Ensemble, decoder: str, gammas: Gammas) -> list[str]:
    if len(gammas) == 1:
        return [ensemble.decode(decoder, None if decoder == "best" else gammas[0]).structure]
    return [one.structure for one in ensemble.sweep(decoder, list(map(float, gammas)))]


def pooled_f(records: Sequence[Record], guesses: Sequence[Sequence[str]]) -> NDArray[np.float64]:
    """The pooled F of each set of predictions."""
    truth = accuracy.pack([record.structure or "" for record in records])
    counts = np.array([accuracy.compare(truth, accuracy.pack(one)).sum(0) for one in guesses])
    return accuracy.measure(counts)[:, accuracy.MEASURES.index("f")]


def validation_f(
    model: Model,
    records: Sequence[Record],
    threads: int | None = None,
    executor: Executor | None = None,
) -> float:
    """MEA's pooled F at the best of a few gammas: enough to compare the passes of one run."""
    found = predict(model, records, {"mea": _COARSE}, threads, executor)
    return float(pooled_f(records, found["mea"]).max())


def tuned(
    model: Model, data: Data, *, threads: int | None = None, executor: Executor | None = None
) -> Model:
    """The model with the default decoder and gamma that give the best pooled F on the data."""
    records = scorable(data)
    wanted = {"mea": _FINE, "centroid": _FINE, "best": (1.0,)}
    found = predict(model, records, wanted, threads, executor)
    scores = [
        (f, decoder, gamma)
        for decoder, gammas in wanted.items()
        for f, gamma in zip(pooled_f(records, found[decoder]).tolist(), gammas, strict=True)
    ]
    # Small sets leave many ties, and a moderate gamma is then the safest.
    f, decoder, gamma = max(scores, key=lambda x: (x[0], x[1] != "best", -abs(np.log2(x[2]) - 1)))
    provenance = {**model.provenance, "validation": {"records": len(records), "pooled_f": f}}
    return model.replace(decoder=decoder, gamma=float(f"{gamma:.3g}"), provenance=provenance)
