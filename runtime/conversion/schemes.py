"""A model in another scheme, or in another tool's file."""

from __future__ import annotations

import math
from typing import Any, get_args

from rnagc.dsl.grammar import BASES
from rnagc.dsl.report import why_not_generative
from rnagc.dsl.sizes import least_sizes
from rnagc.runtime.conversion.errors import (
    ConversionError,
    MeanLengthError,
    NoSumError,
    NotLocalError,
)
from rnagc.runtime.formats.streams import StrPath
from rnagc.runtime.loading import load
from rnagc.runtime.model import Model
from rnagc.runtime.parameters.scores import expand
from rnagc.runtime.parameters.values import Normaliser, Scheme

SCHEMES: tuple[Scheme, ...] = get_args(Scheme)
TARGETS = (*SCHEMES, "vienna", "contrafold")
DEFAULT_MEAN_LENGTH = 100.0


def convert(
    model: Model | StrPath,
    to: str,
    output: StrPath | None = None,
    *,
    mean_length: float | None = None,
    keep_ties: bool = False,
) -> Model:
    """The model in another scheme, with the same probability of each structure given its sequence.

    `to` is a scheme, or `vienna` or `contrafold` to write that tool's file to `output` and return
    the model in that tool's scheme. Probabilities generate sequences of `mean_length`. With
    `keep_ties` they are a fit to the model's own architecture, which is not exact.
    `provenance["conversion"]` says how the result is normalised, and gives the error of a fit.
    """
    if to not in TARGETS:
        raise ConversionError(f"cannot convert to {to!r}: choose from {', '.join(TARGETS)}")
    if to != "probabilistic" and (mean_length is not None or keep_ties):
        raise ConversionError("a mean length, or keeping the ties, applies only to probabilities")
    if to not in SCHEMES and output is None:
        raise ConversionError(f"{to} is a file format, so it needs an output file")
    model = model if isinstance(model, Model) else load(model)
    if to == "vienna":
        from rnagc.runtime.exchange.vienna import write_par

        write_par(output, model.grammar, (result := _in_unit(model, "thermodynamic")).parameters)
    elif to == "contrafold":
        from rnagc.runtime.exchange.contrafold import write_weights

        write_weights(output, model.grammar, (result := _in_unit(model, "weights")).parameters)
    else:
        if to == "probabilistic":
            result = _to_probabilities(model, mean_length, keep_ties)
        else:
            result = _in_unit(model, "weights" if to == "weights" else "thermodynamic")
        if output is not None:
            result.save(output)
    return result


def _in_unit(model: Model, scheme: Scheme) -> Model:
    """The same log weights. The resolution stays, because it truncates the tails."""
    if scheme == model.scheme:
        return model
    parameters = model.parameters._replace(scheme=scheme, enthalpies=None, normaliser=None)
    return _noted(model.replace(parameters=parameters), model, {})


def _noted(result: Model, original: Model, note: dict[str, Any]) -> Model:
    conversion = {"from": original.scheme, **note}
    return result.replace(provenance={**original.provenance, "conversion": conversion})


def _to_probabilities(model: Model, mean_length: float | None, keep_ties: bool) -> Model:
    # SciPy is imported here, as a change of unit needs none.
    from rnagc.runtime.conversion.local import normalised_locally
    from rnagc.runtime.conversion.solver import LONGEST_MEAN, Solver
    from rnagc.runtime.conversion.system import system_of

    if mean_length is not None and not 0 < mean_length <= LONGEST_MEAN / 10:
        raise ConversionError(f"the mean length must be above 0 and at most {LONGEST_MEAN // 10:,}")
    grammar, parameters = model.grammar, model.parameters
    try:
        solver = Solver(system_of(grammar, scores := expand(grammar, parameters)))
    except NoSumError as error:
        if keep_ties:
            raise
        return _per_sequence(model, mean_length, str(error))
    obstacle, solution = why_not_generative(grammar), None
    if mean_length is None and model.scheme == "probabilistic":
        solution = solver.solve(scores.normaliser.log_factor)
    if solution is None or solution.mean > LONGEST_MEAN:
        try:
            solution = solver.with_mean(mean_length or DEFAULT_MEAN_LENGTH)
        except MeanLengthError as error:
            if mean_length or error.nearest is None:
                raise
            # Nobody asked for the default, so take a mean that is well within reach.
            above = error.nearest > DEFAULT_MEAN_LENGTH
            solution = solver.with_mean(
                error.nearest + 1 if above else (error.nearest + _shortest(model)) / 2
            )
    elif not (obstacle or keep_ties) and abs(solution.log_sums[0]) < 1e-9:
        return model
    note: dict[str, Any] = {"mean_length": round(solution.mean, 4)}

    if keep_ties:
        from rnagc.runtime.conversion.fit import fit_error, fitted

        fit = fitted(model, solution)
        note |= {"normalisation": "fit", "error": fit_error(model, fit)}
        return _noted(fit, model, note)
    if obstacle is None:
        try:
            derived, values = normalised_locally(grammar, solution)
        except NotLocalError as error:
            obstacle = str(error)
        else:
            local = model.replace(grammar=derived, parameters=values, shipped=None)
            return _noted(local, model, note | {"normalisation": "local"})
    normaliser = Normaliser(solution.log_factor, float(solution.log_sums[0]))
    return _normalised(model, normaliser, note | {"normalisation": "global", "reason": obstacle})


def _per_sequence(model: Model, mean_length: float | None, reason: str) -> Model:
    """A geometric length, uniform residues, and then the model's structures for that sequence."""
    if mean_length is None and model.parameters.normaliser:
        return model
    mean = mean_length or DEFAULT_MEAN_LENGTH
    shortest = _shortest(model)
    if mean <= shortest:
        raise ConversionError(f"the mean length must be above {shortest}, the shortest there is")
    going_on = (mean - shortest) / (mean - shortest + 1)
    log_total = shortest * math.log(going_on) - math.log1p(-going_on)
    normaliser = Normaliser(math.log(going_on / len(BASES)), log_total, per_sequence=True)
    note = {"mean_length": float(mean), "normalisation": "per sequence", "reason": reason}
    return _normalised(model, normaliser, note)


def _shortest(model: Model) -> int:
    return least_sizes(model.grammar.rules)[model.grammar.start]


def _normalised(model: Model, normaliser: Normaliser, note: dict[str, Any]) -> Model:
    parameters = _in_unit(model, "probabilistic").parameters._replace(normaliser=normaliser)
    return _noted(model.replace(parameters=parameters), model, note)


def describe(model: Model) -> str | None:
    """How a converted model came to be normalised, in a sentence."""
    match model.provenance.get("conversion"):
        case {"normalisation": "local", "mean_length": float(mean)}:
            return f"each table of {model.grammar.name} sums to one; the mean length is {mean:g}"
        case {"normalisation": kind, "mean_length": float(mean), "reason": reason}:
            how = "globally" if kind == "global" else kind
            return f"normalised {how} ({reason}); the mean length is {mean:g}"
        case {"error": {"sequences": count, "largest": float(largest), "median": float(median)}}:
            return (
                f"a fit, not exact: on {count} random sequences, pair probabilities move by "
                f"up to {largest:.2g} (the median sequence's by {median:.2g})"
            )
    return None
