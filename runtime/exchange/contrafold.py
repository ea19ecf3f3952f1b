"""The weight files of CONTRAfold and EternaFold, as parameters of the architecture `contrafold`."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np

from rnagc.dsl.grammar import BASES, Grammar
from rnagc.runtime.exchange import common
from rnagc.runtime.formats.records import FormatError
from rnagc.runtime.formats.streams import StrPath, label, open_output
from rnagc.runtime.parameters.entries import Floats, Indices, entries_of
from rnagc.runtime.parameters.scores import expand
from rnagc.runtime.parameters.values import Parameters, zero_parameters

ARCHITECTURE = "contrafold"

_TOOL = "CONTRAfold"
_MAX_LOOP = 30
_SCALARS = ("multi_base", "multi_unpaired", "multi_paired", "external_unpaired", "external_paired")


def read_weights(path: StrPath, grammar: Grammar) -> Parameters:
    """Read a file of `name weight` lines, which must give each of the 708 weights once."""
    file, names = label(path), _names()
    places = {name.lower(): place for place, name in enumerate(names)}
    weights = np.full(len(names), np.nan)
    for number, line in enumerate(common.read_text(path).split("\n"), 1):
        if not (words := line.partition("#")[0].split()):
            continue
        if len(words) != 2:
            raise FormatError("a line must hold a name and a weight", file, number)
        name, word = words[0][:60], words[1][:40]
        if (place := places.get(name.lower())) is None:
            raise FormatError(f"CONTRAfold's model has no weight called {name!r}", file, number)
        if not np.isnan(weights[place]):
            raise FormatError(f"{name} stands twice", file, number)
        try:
            weights[place] = float(words[1])
        except ValueError:
            raise FormatError(f"{word!r} is not a number", file, number) from None
        if not math.isfinite(weights[place]):
            raise FormatError(f"{word!r} is not a finite number", file, number)
    if (missing := np.flatnonzero(np.isnan(weights))).size:
        cause = f"{missing.size} of the {len(names)} weights are missing, from {names[missing[0]]}"
        raise FormatError(cause, file)
    values = {**zero_parameters(grammar).values, **_tables(weights)}
    return Parameters("weights", values, unknown="zero")


def write_weights(path: StrPath | None, grammar: Grammar, parameters: Parameters) -> None:
    """Write weights that give every structure the model's score, or raise `ExportError`.

    CONTRAfold's features overlap, so many files hold one model; this is the one of least norm.
    """
    target = common.matching_architecture(grammar, ARCHITECTURE, _TOOL)
    scores = expand(grammar, parameters)
    absorbing = [*_SCALARS, "stack", "stack_last", "bulge_1", "interior_1x1"]
    absorbing += ["hairpin", "bulge", "interior"]
    shifts = common.fold_transitions(grammar, scores, absorbing, _TOOL)
    tables = common.log_weights(scores, target)
    wanted = _used({name: x + shifts.get(name, 0.0) for name, x in tables.items()}, target)

    # The tables are linear in the weights, so a column for each weight is the whole map.
    zeros = {name: np.zeros_like(table) for name, table in tables.items()}
    columns = [_used(zeros | _tables(unit), target) for unit in np.eye(len(_names()))]
    matrix = np.array([np.concatenate(list(column.values())) for column in columns]).T
    goal = np.nan_to_num(np.concatenate(list(wanted.values())), neginf=0.0)
    weights = np.linalg.lstsq(matrix, goal)[0].round(10) + 0.0
    if misfits := common.differing(wanted, _used(zeros | _tables(weights), target), 1e-6):
        remedy = "train the architecture contrafold_tied, which has only CONTRAfold's weights"
        raise common.misfit(_TOOL, misfits, remedy)
    with open_output(path) as stream:
        stream.writelines(f"{name} {x:.10f}\n" for name, x in zip(_names(), weights, strict=True))


def _used(tables: Mapping[str, Floats], target: Grammar) -> dict[str, Floats]:
    """The entries that some structure reads."""
    used = {name: np.take(x, entries_of(target)[name].live) for name, x in tables.items()}
    sides = np.add.outer(np.arange(1, _MAX_LOOP), np.arange(1, _MAX_LOOP)).ravel()
    used["interior"] = used["interior"][(sides > 2) & (sides <= _MAX_LOOP)]
    return used


def _tables(weights: Floats) -> dict[str, Floats]:
    """The architecture's tables that are not zero, from the weights in the order of `_names`."""
    padded = np.append(weights, 0.0)
    w = {family: padded[places] for family, places in _places().items()}

    def turned(family: str, spelling: str) -> Floats:
        return np.einsum(spelling, w[family])  # type: ignore[no-any-return]

    # A pair faces two loops or stacks. Each takes half of its weight.
    half = w["base_pair"] / 2
    stack = turned("helix_stacking", "cdab->abcd") + np.add.outer(half, half)
    mismatch = turned("terminal_mismatch", "cdab->abcd")
    first = turned("terminal_mismatch", "fehg->efgh")
    e, f, x, c, d = np.indices((len(BASES),) * 5)
    bulged = w["bulge_0x1_nucleotides"][x]

    def dangle(family: str) -> Floats:
        return np.concatenate([turned(family, "cda->acd"), np.zeros((1, len(BASES), len(BASES)))])

    left, right = np.indices((_MAX_LOOP, _MAX_LOOP))
    interior = (
        w["internal_length_at_least"].cumsum()[np.minimum(left + right, _MAX_LOOP)]
        + w["internal_asymmetry_at_least"].cumsum()[abs(left - right)]
        + w["internal_symmetric_length_at_least"].cumsum()[left] * (left == right)
        + w["internal_explicit"][left, right]
    )
    bulge = w["bulge_length_at_least"].cumsum()
    return {
        "stack": stack,
        "stack_last": stack,
        "mismatch_hairpin": mismatch,
        "mismatch_interior": mismatch,
        "mismatch_1x1": mismatch + w["internal_1x1_nucleotides"][:, :, None, None],
        "mismatch_left": mismatch,
        "mismatch_right": mismatch.swapaxes(0, 1),
        "first": first,
        "first_bulge": first,
        "bulge_left": mismatch[x, f, c, d] + first[e, f, x, d] + bulged,
        "bulge_right": mismatch[e, x, c, d] + first[e, f, c, x] + bulged,
        "closing": w["helix_closing"] + half,
        "dangle_left": dangle("dangle_left"),
        "dangle_right": dangle("dangle_right"),
        "hairpin": w["hairpin_length_at_least"].cumsum(),
        "bulge": bulge,
        "bulge_1": np.array(bulge[1]),
        "interior": interior,
        "interior_1x1": np.array(interior[1, 1]),
        **{name: np.array(w[name]) for name in _SCALARS},
    }


def _features() -> Iterator[tuple[str, tuple[int, ...], str]]:
    """The family, index and name of each feature, in a file's order. Some share a name."""

    def letters(
        family: str, count: int, symmetric: bool = False
    ) -> Iterator[tuple[str, tuple[int, ...], str]]:
        for index in itertools.product(range(len(BASES)), repeat=count):
            spelled = min(index, index[::-1]) if symmetric else index
            yield family, index, f"{family}_{''.join(BASES[x] for x in spelled)}"

    def lengths(kind: str, least: int, most: int) -> Iterator[tuple[str, tuple[int, ...], str]]:
        for length in range(least, most + 1):
            yield f"{kind}_at_least", (length,), f"{kind}_at_least_{length}"

    yield from letters("base_pair", 2, symmetric=True)
    yield from letters("terminal_mismatch", 4)
    yield from lengths("hairpin_length", 0, 30)
    for sides in itertools.product(range(1, 5), repeat=2):
        yield "internal_explicit", sides, f"internal_explicit_{min(sides)}_{max(sides)}"
    yield from lengths("bulge_length", 1, 30)
    yield from lengths("internal_length", 2, 30)
    yield from lengths("internal_symmetric_length", 1, 15)
    yield from lengths("internal_asymmetry", 1, 28)
    yield from letters("bulge_0x1_nucleotides", 1)
    yield from letters("internal_1x1_nucleotides", 2, symmetric=True)
    yield from letters("helix_stacking", 4, symmetric=True)
    yield from letters("helix_closing", 2)
    yield from ((name, (), name) for name in _SCALARS[:3])
    yield from letters("dangle_left", 3)
    yield from letters("dangle_right", 3)
    yield from ((name, (), name) for name in _SCALARS[3:])


@cache
def _names() -> list[str]:
    return list(dict.fromkeys(name for _, _, name in _features()))


@cache
def _places() -> dict[str, Indices]:
    """For each family of features, where each one's weight is in `_names`; -1 if it has none."""
    order = {name: place for place, name in enumerate(_names())}
    places: dict[str, Indices] = {}
    for family, index, name in _features():
        if family not in places:
            size = _MAX_LOOP + 1 if name[-1].isdigit() else len(BASES)
            places[family] = np.full((size,) * len(index), -1)
        places[family][index] = order[name]
    return places
