"""Probabilities that keep the architecture and its ties: expected counts, normalised."""

from __future__ import annotations

import math
from contextlib import suppress

import numpy as np

from rnagc.dsl.grammar import BASES, LengthFactor, SlopeFactor, TableFactor
from rnagc.runtime.conversion.errors import ConversionError
from rnagc.runtime.conversion.lengths import residue_factors, run_factors, run_weights, terms
from rnagc.runtime.conversion.solver import Solution
from rnagc.runtime.engine.engine import NoStructureError
from rnagc.runtime.model import Model
from rnagc.runtime.parameters.definitions import evaluate_all
from rnagc.runtime.parameters.entries import Floats, Indices, totals
from rnagc.runtime.parameters.scores import Counts
from rnagc.runtime.training.estimation import estimate

_PSEUDOCOUNT = 1e-9
"""Per derivation: enough to keep each entry possible."""
_PROBE_LENGTHS = range(4, 201, 4)


def fitted(model: Model, solution: Solution) -> Model:
    counts = expected_counts(solution).scaled(1 / _PSEUDOCOUNT)
    start = model.parameters._replace(normaliser=None, unknown_entries=None)
    return model.replace(parameters=estimate(model.grammar, counts, start))


def fit_error(model: Model, fit: Model) -> dict[str, float]:
    """How far pair probabilities move, on random sequences that the model can fold."""
    rng, moves = np.random.default_rng(0), []
    for length in _PROBE_LENGTHS:
        sequence = "".join(rng.choice(list(BASES), length))
        with suppress(NoStructureError):
            before, after = (x.ensemble(sequence).pair_probabilities for x in (model, fit))
            moves.append(float(abs(before - after).max()))
    if not moves:
        raise ConversionError("the model folds no random sequence, so a fit's error is unknown")
    return {"sequences": len(moves), "largest": max(moves), "median": float(np.median(moves))}


def expected_counts(solution: Solution) -> Counts:
    """How often one derivation is expected to use each entry."""
    scores, counts = solution.system.scores, Counts({}, {}, {})

    def tally(places: list[Indices], amounts: Floats, shape: tuple[int, ...]) -> Floats:
        flat, amounts = np.broadcast_arrays(np.ravel_multi_index(places, shape, "clip"), amounts)
        return totals(flat, amounts, math.prod(shape)).reshape(shape)

    for block, span, shares in zip(
        solution.system.blocks, solution.terms.spans, solution.lengths, strict=True
    ):
        rule, uses = block.form.rule, solution.uses[span]
        times = np.array(uses.sum())
        cells = np.exp(block.log_weights - solution.terms.log_weights[span, None]) * uses[:, None]
        tables = [(rule.transition, times)] if rule.transition else []
        for factor in rule.factors:
            if isinstance(factor, SlopeFactor):
                counts += Counts({}, {}, {factor.table: float(times)})
            elif isinstance(factor, TableFactor) and not factor.residues:
                tables.append((factor.table, times))
        for name, residues in residue_factors(rule):
            letters = [block.letters(residue).astype(np.intp) for residue in residues]
            tables.append((name, tally(letters, cells, scores.tables[name].shape)))

        grids: list[tuple[dict[str, Indices], Floats]] = [({}, times)]
        for group, share in zip(block.lengths, shares, strict=True):
            grid = {
                run.name: row[share > 0] for run, row in zip(group.runs, group.points, strict=True)
            }
            grids.append((grid, times * share[share > 0]))
            for run, row in zip(group.runs, group.points, strict=True):
                if residues_in_run := times * (share @ row):
                    logs = run_weights(rule, run, scores)[: len(BASES)]
                    bases = residues_in_run * np.exp(logs - np.logaddexp.reduce(logs))
                    for name, _ in run_factors(rule, run):
                        places = [np.arange(len(BASES))]
                        tables.append((name, tally(places, bases, scores.tables[name].shape)))
        for name, table in tables:
            counts += Counts({name: table}, {}, {})

        for read, term in terms(rule):
            if isinstance(term, LengthFactor):
                grid, amounts = next(pair for pair in grids if read <= pair[0].keys())
                places = [evaluate_all(index, grid) for index in term.indices]
                shape = scores.length(term.table, max(int(places[0].max()), 0) + 1).shape
                amounts = amounts * evaluate_all(term.guard, grid)
                counts += Counts({}, {term.table: tally(places, amounts, shape)}, {})
    return counts
