"""ViennaRNA's `.par` files, as parameters of the architecture `nearest_neighbor`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rnagc.dsl.grammar import BASES, Grammar
from rnagc.runtime.exchange import common, par
from rnagc.runtime.formats.records import FormatError
from rnagc.runtime.formats.streams import StrPath, label, open_output
from rnagc.runtime.parameters.entries import Floats, Indices, entries_of
from rnagc.runtime.parameters.scores import expand
from rnagc.runtime.parameters.temperature import at_temperature, from_enthalpies
from rnagc.runtime.parameters.values import MEASURED_AT, Parameters, Thermal, zero_parameters

ARCHITECTURE = "nearest_neighbor"
RESOLUTION = 0.01

_TOOL = "ViennaRNA"
_PAIRS = np.array([[*map(BASES.index, pair)] for pair in ("CG", "GC", "GU", "UG", "AU", "UA")])
_DUPLEX_START = (410.0, 360.0)  # Turner 2004; one strand never pays it, but a file must give it


class _Block(NamedTuple):
    """Where a section lies in a table."""

    table: str
    slots: str
    """A letter for each slot of the table; `$` is the sequence's end."""
    axes: str
    """The section's axes: two letters are a pair."""


_BLOCKS = {
    "stack": _Block("stack", "abcd", "cd ba"),
    "mismatch_hairpin": _Block("mismatch_hairpin", "abcd", "cd a b"),
    "mismatch_interior": _Block("mismatch_interior", "abcd", "cd a b"),
    "mismatch_interior_1n": _Block("mismatch_1xn", "abcd", "cd a b"),
    "mismatch_interior_23": _Block("mismatch_2x3", "abcd", "cd a b"),
    "mismatch_multi": _Block("mismatch_multi", "abcd", "dc b a"),
    "mismatch_exterior": _Block("mismatch_exterior", "abcd", "dc b a"),
    "dangle5": _Block("mismatch_exterior", "$bcd", "dc b"),
    "dangle3": _Block("mismatch_exterior", "a$cd", "dc a"),
    "int11": _Block("interior_1x1", "abcdfe", "cd fe a b"),
    "int21": _Block("interior_1x2", "ahbcdfe", "cd fe a h b"),
    "int22": _Block("interior_2x2", "aghbcdfe", "cd fe a g h b"),
}
_LENGTHS = ("hairpin", "bulge", "interior")
_MULTILOOP = ("multi_unpaired", "multi_closing", "multi_branch")
_HAIRPINS = {"Triloops": "triloop", "Tetraloops": "tetraloop", "Hexaloops": "hexaloop"}
_NEVER_POSITIVE = ("mismatch_multi", "mismatch_exterior")  # ViennaRNA cuts these off at 0
_AU = (BASES.index("A"), BASES.index("U"))


def read_par(path: StrPath, grammar: Grammar, base: Parameters | None = None) -> Parameters:
    """Read a file. Sections that it lacks come from `base`, which was itself read from one."""
    file = label(path)
    contents = par.parse(common.read_text(path), file)
    if base is not None and base.enthalpies:
        arrays, loops = _contents(base.enthalpies)
        for name, array in contents.arrays.items():
            arrays[name] = np.where(np.isnan(array), arrays[name], array)
        contents = par.ParFile(arrays, loops | contents.loops)
    for name in par.SHAPES:
        if name not in contents.arrays or np.isnan(contents.arrays[name]).any():
            raise FormatError(f"section {name} is missing or incomplete", file)
    return _parameters(contents, grammar)


def write_par(path: StrPath | None, grammar: Grammar, parameters: Parameters) -> None:
    """Write the model, rounded to 0.01 kcal/mol, or raise `ExportError` if no file can hold it.

    A file is always for 37 C. A model without enthalpies gets the same energies at every
    temperature.
    """
    target = common.matching_architecture(grammar, ARCHITECTURE, _TOOL)
    if parameters.enthalpies:
        parameters = at_temperature(parameters, MEASURED_AT)
    energies = _energies(grammar, parameters, target)
    contents = _contents(_thermal(energies, parameters))
    for section, loops in contents.loops.items():
        if len(loops) > par.MOST_LOOPS:
            remedy = f"it lists {len(loops)}, and {_TOOL} reads only {par.MOST_LOOPS}"
            raise common.misfit(_TOOL, [_HAIRPINS[section]], remedy)
    text = par.render(contents)

    # Reading the text back finds whatever the format could not express.
    written = _parameters(par.parse(text, _TOOL), target)
    held = _energies(target, written, target)
    # An unlisted hairpin is the sum of two rounded terms.
    if misfits := common.differing(energies, held, RESOLUTION * 1.001):
        raise common.misfit(_TOOL, misfits, "start from turner2004 and keep them frozen")
    with open_output(path) as stream:
        stream.write(text)


# From a file's sections to tables


def _parameters(contents: par.ParFile, grammar: Grammar) -> Parameters:
    shapes = {name: entries.shape for name, entries in entries_of(grammar).items()}
    # The first axis of each array here is (energy, enthalpy).
    tables: dict[str, Floats] = {}
    for section, block in _BLOCKS.items():
        table = tables.setdefault(block.table, np.zeros((2, *shapes[block.table])))
        for layer, values in zip(table, _both(contents, section), strict=True):
            layer[_places(block)] = values[_known(section)]
    for name in _LENGTHS:
        tables[name] = _both(contents, name)
    tables["hairpin.tail"] = np.array([par.LOOP_SLOPE, 0.0])
    tables.update(zip(_MULTILOOP, contents.arrays["ML_params"].reshape(3, 2), strict=True))
    step, most = contents.arrays["NINIO"][:2], contents.arrays["NINIO"][2]
    tables["asymmetry_2x3"] = step
    tables["asymmetry"] = np.outer(step, np.ones(shapes["asymmetry"]))
    tables["terminal"] = np.zeros((2, *shapes["terminal"]))
    tables["terminal"][:, *_PAIRS[2:].T] = contents.arrays["Misc"][2:, None]
    for section, name in _HAIRPINS.items():
        tables[name] = np.full((2, *shapes[name]), np.nan)
        for loop, numbers in contents.loops.get(section, {}).items():
            entry = tuple(map(BASES.index, loop[1:-1] + loop[0] + loop[-1]))
            np.moveaxis(tables[name], 0, -1)[entry] = numbers

    thermal = {
        name: Thermal(np.asarray(both[0] / 100), np.asarray(both[1] / 100))
        for name, both in tables.items()
    }
    for name in _NEVER_POSITIVE:
        thermal[name] = thermal[name]._replace(ceiling=0.0)
    steps = np.arange(*shapes["asymmetry"], dtype=np.float64)
    thermal["asymmetry"] = thermal["asymmetry"]._replace(ceiling=most / 100, multiples=steps)
    read = from_enthalpies(thermal, resolution=RESOLUTION, unknown="worst")
    return read._replace(values={**zero_parameters(grammar).values, **read.values})


def _both(contents: par.ParFile, section: str) -> Floats:
    return np.stack([contents.arrays[section], contents.arrays[section + par.ENTHALPIES]])


def _known(section: str) -> tuple[slice, ...]:
    """The part of a section without N and without non-canonical pairs."""
    return tuple(slice(1, 5) if size == 5 else slice(6) for size in par.SHAPES[section])


def _places(block: _Block) -> tuple[Indices, ...]:
    """For each slot, its letter at every entry of the section's known part."""
    axes = block.axes.split()
    grid = np.indices([len(_PAIRS) if len(axis) == 2 else len(BASES) for axis in axes])
    letters = {"$": np.full_like(grid[0], len(BASES))}
    for axis, places in zip(axes, grid, strict=True):
        letters.update(zip(axis, _PAIRS.T[:, places] if len(axis) == 2 else [places], strict=True))
    return tuple(letters[slot] for slot in block.slots)


# From tables to a file's sections


def _energies(grammar: Grammar, parameters: Parameters, target: Grammar) -> dict[str, Floats]:
    """Tables in kcal/mol that give the model's scores with no transitions."""
    scores = expand(grammar, parameters)
    tables = common.log_weights(scores, target)
    whole = ["stack", "interior_1x1", "interior_1x2", "interior_2x2", *_MULTILOOP]
    whole += ["mismatch_interior", "mismatch_1xn", "mismatch_2x3", *_HAIRPINS.values()]
    parts = {
        "triloop": ("hairpin", slice(3, 4)),
        "tetraloop": ("hairpin", slice(4, 5)),
        "hairpin[5]": ("hairpin", slice(5, 6)),
        "hexaloop": ("hairpin", slice(6, 7)),
        "hairpin": ("hairpin", slice(7, None)),
        "bulge[1]": ("bulge", slice(1, 2)),
        "bulge": ("bulge", slice(2, None)),
    }
    shifts = common.fold_transitions(grammar, scores, list(dict.fromkeys([*whole, *parts])), _TOOL)
    for key, (name, lengths) in parts.items():
        tables[name][lengths] += shifts[key]

    # A file has one step of asymmetry, so the 2x3 loop's own goes into its two mismatches.
    shifts["mismatch_2x3"] += float(tables["asymmetry_2x3"] - tables["asymmetry"][1]) / 2
    tables["asymmetry_2x3"] = np.array(tables["asymmetry"][1])
    # Every multiloop mismatch comes with a branch, which can take over what is above 0 kcal/mol.
    shifts["mismatch_multi"] = -min(float(tables["mismatch_multi"].min()), 0.0)
    shifts["multi_branch"] -= shifts["mismatch_multi"]

    entries = entries_of(target)
    for name in (*whole, "mismatch_multi"):
        tables[name] = entries[name].place(tables[name].take(entries[name].live) + shifts[name])
    return {name: np.asarray(-parameters.rt * table) for name, table in tables.items()}


def _thermal(energies: Mapping[str, Floats], parameters: Parameters) -> dict[str, Thermal]:
    """The energies with the model's own entropies and lists of hairpins."""
    thermal = {}
    for name, table in energies.items():
        if name in _HAIRPINS.values():
            table = np.where(np.isnan(parameters.values.get(name, np.nan)), np.nan, table)
        own = (parameters.enthalpies or {}).get(name)
        if own is None:
            thermal[name] = Thermal(table, table)
        elif own.ceiling is not None:
            thermal[name] = own
        else:
            with np.errstate(invalid="ignore"):
                thermal[name] = Thermal(table, table + own.enthalpies - own.energies)
    if thermal["asymmetry"].ceiling is None:
        thermal["asymmetry"] = thermal["asymmetry"]._replace(ceiling=energies["asymmetry"].max())
    return thermal


def _contents(thermal: Mapping[str, Thermal]) -> par.ParFile:
    tables = {
        name: np.round(100 * np.stack([table.energies, table.enthalpies]))
        for name, table in thermal.items()
    }
    sections = {
        section: _with_unknown(section, np.stack([x[_places(block)] for x in tables[block.table]]))
        for section, block in _BLOCKS.items()
    }
    for name, least in zip(_LENGTHS, (3, 1, 4), strict=True):
        sections[name] = np.where(np.arange(*par.SHAPES[name]) < least, np.inf, tables[name])
    arrays = {}
    for section, (energies, enthalpies) in sections.items():
        arrays[section] = energies
        arrays[section + par.ENTHALPIES] = np.where(np.isnan(enthalpies), np.inf, enthalpies)
    arrays["ML_params"] = np.concatenate([tables[name] for name in _MULTILOOP])
    most = np.round(100 * np.array(thermal["asymmetry"].ceiling))
    arrays["NINIO"] = np.array([*tables["asymmetry"][:, 1], most])
    arrays["Misc"] = np.array([*_DUPLEX_START, *tables["terminal"][:, *_AU]])
    loops = {section: _listed(tables[name]) for section, name in _HAIRPINS.items()}
    return par.ParFile(arrays, loops)


def _with_unknown(section: str, both: Floats) -> Floats:
    """Add N and the non-canonical pair, each as the worst of what it could be."""
    for axis, size in enumerate(par.SHAPES[section], 1):
        if size != both.shape[axis]:
            worst = both.max(axis, keepdims=True)
            both = np.concatenate([worst, both] if size == 5 else [both, worst], axis)
    return both


def _listed(both: Floats) -> dict[str, tuple[float, float]]:
    loops = {}
    for entry in np.argwhere(~np.isnan(both[0])):
        *inside, left, right = (BASES[letter] for letter in entry)
        energy, enthalpy = np.moveaxis(both, 0, -1)[tuple(entry)]
        loops["".join([left, *inside, right])] = energy, np.nan_to_num(enthalpy, nan=np.inf)
    return loops
