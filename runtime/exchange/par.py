"""The text of ViennaRNA's parameter files, version 2.0. Numbers are in 0.01 kcal/mol."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from rnagc.runtime.formats.records import FormatError
from rnagc.runtime.parameters.entries import Floats

HEADER = "## RNAfold parameter file v2.0"
ENTHALPIES = "_enthalpies"
LOOP_SLOPE = 107.856
"""Of a long loop's energy against the log of its length. ViennaRNA ignores the one in a file."""
LOOP_LETTERS = {"Triloops": 5, "Tetraloops": 6, "Hexaloops": 8}
"""The length of a listed hairpin, with its closing pair."""
MOST_LOOPS = 40
"""ViennaRNA reads no further in a list of hairpins."""

# An axis of 7 is CG GC GU UG AU UA and any other pair; one of 5 is N A C G U.
_TABLES = {
    "stack": (7, 7),
    "mismatch_hairpin": (7, 5, 5),
    "mismatch_interior": (7, 5, 5),
    "mismatch_interior_1n": (7, 5, 5),
    "mismatch_interior_23": (7, 5, 5),
    "mismatch_multi": (7, 5, 5),
    "mismatch_exterior": (7, 5, 5),
    "dangle5": (7, 5),
    "dangle3": (7, 5),
    "int11": (7, 7, 5, 5),
    "int21": (7, 7, 5, 5, 5),
    "int22": (6, 6, 4, 4, 4, 4),
    "hairpin": (31,),
    "bulge": (31,),
    "interior": (31,),
}
SHAPES: Mapping[str, tuple[int, ...]] = {
    **{name + kind: shape for name, shape in _TABLES.items() for kind in ("", ENTHALPIES)},
    "ML_params": (6,),
    "NINIO": (3,),
    "Misc": (4,),
}

_INFINITY = 10_000_000
# DEF is the number -50, not "the default". A star keeps the earlier value.
_WORDS = {"INF": math.inf, "DEF": -50.0, "NST": 0.0, "*": math.nan}
_INTEGER = re.compile(r"[-+]?[0-9]{1,9}(\.0*)?")
_COMMENT = re.compile(r"/\*.*?(\*/|\Z)", re.S)
_NAMES = {name.lower(): name for name in (*SHAPES, *LOOP_LETTERS)}

_Line = tuple[int, list[str]]


class ParFile(NamedTuple):
    arrays: dict[str, Floats]
    """By section, shaped as in `SHAPES`; NaN where the file keeps an earlier value."""
    loops: dict[str, dict[str, tuple[float, float]]]
    """By section, the energy and enthalpy of each listed hairpin."""


def parse(text: str, file: str) -> ParFile:
    found = ParFile({}, {})
    for name, number, lines in _sections(text, file):
        if name in LOOP_LETTERS:
            found.loops[name] = _loops(name, lines, file)
        else:
            found.arrays[name] = _array(name, number, lines, file)
    if not (found.arrays or found.loops):
        raise FormatError("the file has no section of parameters, such as '# stack'", file)
    return found


def render(contents: ParFile) -> str:
    lines = [HEADER]
    for name in SHAPES:
        array = contents.arrays[name]
        lines += ["", f"# {name}"]
        lines += [" ".join(map(_word, row)) for row in array.reshape(-1, array.shape[-1])]
    for name, loops in contents.loops.items():
        lines += ["", f"# {name}"]
        lines += [" ".join([loop, *map(_word, numbers)]) for loop, numbers in loops.items()]
    return "\n".join([*lines, "", "# END", ""])


def _word(number: float) -> str:
    return f"{'INF' if number >= _INFINITY else round(number):>5}"


def _sections(text: str, file: str) -> Iterator[tuple[str, int, list[_Line]]]:
    """The name, line number and lines of each section."""

    def blank(comment: re.Match[str]) -> str:
        if not comment[1]:
            line = text.count("\n", 0, comment.start()) + 1
            raise FormatError("this comment is never closed", file, line)
        return " " + "\n" * comment[0].count("\n")

    section: tuple[str, int, list[_Line]] | None = None
    for number, line in enumerate(_COMMENT.sub(blank, text).split("\n"), 1):
        words = line.replace("#", "# ", 1).split()
        if "RNAfold parameter file" in line and "v2.0" not in line:
            raise FormatError("only version 2.0 is read; convert it with RNAparconv", file, number)
        if not words or line.lstrip().startswith("##"):
            continue
        if words[0] != "#":
            if section:
                section[2].append((number, words))
            continue
        title = " ".join(words[1:2]).lower().replace("internal", "interior")
        if title == "end":
            break
        if title in _NAMES:
            if section:
                yield section
            section = _NAMES[title], number, []
        elif len(words) == 2:  # a longer line is a remark
            raise FormatError(f"there is no section called {words[1][:40]!r}", file, number)
    if section:
        yield section


def _array(name: str, start: int, lines: list[_Line], file: str) -> Floats:
    shape = SHAPES[name]
    words = [(number, word) for number, line in lines for word in line]
    if name == "Misc" and len(words) in (5, 6):
        del words[4:]  # see LOOP_SLOPE
    if len(words) != math.prod(shape):
        cause = f"section {name} must hold {math.prod(shape)} values, but has {len(words)}"
        raise FormatError(cause, file, start)
    values: list[float] = []
    last = 0
    for place, (number, word) in enumerate(words):
        if word == "x" and last and shape == SHAPES["hairpin"]:  # extrapolate a loop's length
            values.append(values[last] + int(0.5 + LOOP_SLOPE * math.log(place / last)))
            continue
        values.append(_number(word, file, number))
        last = last if word.upper() in _WORDS else place
    return np.reshape(values, shape)


def _loops(name: str, lines: list[_Line], file: str) -> dict[str, tuple[float, float]]:
    loops: dict[str, tuple[float, float]] = {}
    for number, (loop, *numbers) in lines:
        loop = loop.upper().replace("T", "U")
        if len(loop) != LOOP_LETTERS[name] or loop.strip("ACGU") or len(numbers) != 2:
            wanted = f"{LOOP_LETTERS[name]} letters of ACGU, an energy and an enthalpy"
            raise FormatError(f"a line of {name} must hold {wanted}", file, number)
        if "*" in numbers:
            raise FormatError("a listed hairpin has no earlier value to keep", file, number)
        energy, enthalpy = (_number(word, file, number) for word in numbers)
        loops.setdefault(loop, (energy, enthalpy))  # ViennaRNA finds the first of two
    return loops


def _number(word: str, file: str, line: int) -> float:
    if _INTEGER.fullmatch(word):
        return math.inf if float(word) >= _INFINITY else float(word)
    if word.upper() in _WORDS:
        return _WORDS[word.upper()]
    raise FormatError(f"{word[:40]!r} is not a whole number of 0.01 kcal/mol", file, line)
