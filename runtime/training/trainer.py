"""Training, from an architecture and data to a model."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from rnagc.runtime.accuracy.provenance import fingerprint, joined
from rnagc.runtime.evaluation import scorable, tuned, validation_f
from rnagc.runtime.formats.gathering import Data
from rnagc.runtime.formats.streams import StrPath
from rnagc.runtime.loading import Constants, load, load_architecture
from rnagc.runtime.model import Model
from rnagc.runtime.parameters.layout import Layout
from rnagc.runtime.parameters.scores import Counts
from rnagc.runtime.parameters.values import zero_parameters
from rnagc.runtime.training.checkpoints import Checkpoint
from rnagc.runtime.training.count_files import Counted, read_counts, write_counts
from rnagc.runtime.training.counting import count_references
from rnagc.runtime.training.data import Weights, gather
from rnagc.runtime.training.methods import iterative_method
from rnagc.runtime.training.passes import Row, best_pass, run_passes
from rnagc.runtime.training.settings import Settings, TrainingError
from rnagc.runtime.training.tidying import Reference, tidy
from rnagc.runtime.training.workers import Workers

if TYPE_CHECKING:
    from concurrent.futures import Executor

UNTUNED = {"decoder": "mea", "gamma": 4.0}
"""The defaults of a model that had no validation data to choose them on."""


class Event(NamedTuple):
    """What `progress` is told. Just one of the last three fields is set."""

    total: int
    """The number of training records."""
    records: int = 0
    """This many more have been worked through."""
    dropped: Mapping[str, int] | None = None
    """What the grammar cannot derive; `tidying.DROPPED` explains the keys."""
    finished: Row | None = None
    """A pass has ended."""


def train(
    architecture: StrPath | Model,
    data: Data = (),
    method: str = "ml",
    *,
    start: StrPath | Model | None = None,
    constants: Constants | None = None,
    weights: Weights = None,
    validation: Data | None = None,
    counts: StrPath | Sequence[StrPath] = (),
    save_counts: StrPath | None = None,
    checkpoint: StrPath | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[Event], None] | None = None,
    **options: Any,
) -> Model:
    """Fit an architecture to data by the method `ml`, `cml`, `online` or `em`.

    Training begins at the values of `start`, or of `architecture` if that is a Model. `validation`
    chooses the pass that is kept, and the model's decoder and gamma. `counts` are files written by
    `save_counts`, which are added to those of the data. The options are the fields of `Settings`.
    The model's provenance records the settings, what was dropped and each pass.
    """
    settings = Settings(method, **options).checked()
    counts = [counts] if isinstance(counts, str | os.PathLike) else counts
    if method != "ml" and (counts or save_counts):
        raise TrainingError(f"only ml works from counts, not {method}")
    if settings.patience and validation is None:
        raise TrainingError("patience needs validation data")
    model = _starting_model(architecture, start, constants)
    Layout(model.grammar, model.parameters, settings.frozen)  # refuses unknown names early
    held_out = [] if validation is None else scorable(validation)
    entries, described = gather(data, weights, settings)

    def tell(**news: Any) -> None:
        if progress:
            progress(Event(len(entries), **news))

    workers = Workers(threads, executor, lambda number: tell(records=number))
    references, dropped = tidy(model, entries, workers, structures=method != "em")
    tell(dropped=dict(dropped))
    if not references and not counts:
        cause = f"{model.grammar.name} derives none of the records" if entries else "no records"
        raise TrainingError(f"there is nothing to train on: {cause}")
    provenance: dict[str, Any] = {
        "data": described,
        "dropped": dict(dropped),
        "fingerprint": fingerprint(entry.record.sequence for entry in entries),
    }
    inherited = model.provenance.get("fingerprint")
    if method == "ml":
        counted = _all_counts(model, references, workers, provenance, counts)
        if save_counts is not None:
            write_counts(save_counts, model.grammar, counted)
        trained, provenance = _estimated(model, counted.counts, settings), dict(counted.provenance)
    else:
        trained, history = run_passes(
            iterative_method(model, references, settings, workers),
            settings,
            (lambda one: validation_f(one, held_out, threads, executor)) if held_out else None,
            Checkpoint(checkpoint, model, references, held_out, settings) if checkpoint else None,
            lambda row: tell(finished=row),
        )
        provenance |= {"history": history, "kept_pass": best_pass(history)}
    if isinstance(inherited, str):
        provenance["fingerprint"] = joined([inherited, provenance["fingerprint"]])
    if earlier := {name: x for name, x in model.provenance.items() if name != "fingerprint"}:
        provenance["start"] = earlier
    # Training that goes on from a tuned model leaves its weights at about the same scale.
    goes_on = method != "ml" and model.decoder != "best"
    decoding = {"decoder": model.decoder, "gamma": model.gamma} if goes_on else UNTUNED
    trained = trained.replace(provenance=provenance | {"settings": settings.relevant()}, **decoding)
    return tuned(trained, held_out, threads=threads, executor=executor) if held_out else trained


def _starting_model(
    architecture: StrPath | Model, start: StrPath | Model | None, constants: Constants | None
) -> Model:
    """The architecture, with each table that `start` has under the same name and shape."""
    if isinstance(architecture, Model):
        if constants:
            raise TrainingError("constants can be set for an architecture, but not for a model")
        if start is None:
            return architecture
        grammar = architecture.grammar
    else:
        grammar = load_architecture(architecture, constants)
    zero = zero_parameters(grammar)
    if start is None:
        return Model(grammar, zero)
    given = start if isinstance(start, Model) else load(start)

    def fits(name: str) -> bool:
        ours, theirs = (x.tables.get(name) for x in (grammar, given.grammar))
        alike = getattr(ours, "sparse", False) == getattr(theirs, "sparse", False)
        return name in zero.values and alike and zero.values[name].shape == values[name].shape

    values = given.parameters.values
    shared = {name: values[name] for name in values if fits(name)}
    if not shared:
        raise TrainingError(f"{grammar.name} has no table of the starting model")
    parameters = given.parameters._replace(
        values={**zero.values, **shared}, enthalpies=None, resolution=None
    )
    return Model(grammar, parameters, given.decoder, given.gamma, given.provenance)


def _all_counts(
    model: Model,
    references: Sequence[Reference],
    workers: Workers,
    provenance: Mapping[str, Any],
    files: Sequence[StrPath],
) -> Counted:
    parts = [read_counts(path, model.grammar) for path in files]
    if references:
        parts.append(Counted(count_references(model, references, workers), provenance))
    dropped = sum((Counter(part.provenance["dropped"]) for part in parts), Counter[str]())
    return Counted(
        sum((part.counts for part in parts), Counts({}, {}, {})),
        {
            "data": [one for part in parts for one in part.provenance["data"]],
            "dropped": dict(dropped),
            "fingerprint": joined(part.provenance["fingerprint"] for part in parts),
        },
    )


def _estimated(model: Model, counts: Counts, settings: Settings) -> Model:
    from rnagc.runtime.training.estimation import estimate, without_unknown  # SciPy loads slowly

    fitted = estimate(
        model.grammar,
        without_unknown(counts),
        model.parameters,
        settings.pseudocount,
        settings.frozen,
        settings.tails == "short",
    )
    return model.replace(parameters=fitted)
