"""Plain rules and tables as the text of a .rnag file."""

from __future__ import annotations

import itertools
import re
from collections.abc import Container, Iterable, Mapping

from rnagc.dsl.arithmetic import Expression, Length, Operation
from rnagc.dsl.grammar import Alternative, Call, Item, LengthFactor, Pair, Run, TableFactor
from rnagc.runtime.conversion.boundaries import row_of

_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_LEVELS = {"or": 0, "and": 1, **dict.fromkeys(_COMPARISONS, 3), "+": 4, "-": 4, "*": 5}
_NOT = 2


def fresh(name: str, taken: Container[str]) -> str:
    """A name like this one that the language accepts, and that is not taken."""
    plain = re.sub(r"\W+", "_", name).strip("_")[:56]
    numbered = (f"{plain}_{number}" for number in itertools.count(2))
    return next(x for x in itertools.chain([plain], numbered) if x not in taken)


def plain_names(names: Iterable[str]) -> dict[str, str]:
    plain: dict[str, str] = {}
    for name in names:
        plain[name] = fresh(name if name[0].isalpha() else f"r{name}", plain.values())
    return plain


def slots_text(names: Iterable[str], emitted: int) -> str:
    words = list(names)
    return " ".join(words[:emitted] + ["|"] * (emitted < len(words)) + words[emitted:])


def rule_text(rule: Alternative, nonterminals: Mapping[str, str], bars: Mapping[str, int]) -> str:
    """One statement. `bars` says how many slots each residue table emits."""
    own = [piece.name for piece in row_of(rule.items) if not isinstance(piece, Call)]
    names = plain_names([*own, *rule.before, *rule.after])
    halves = {name for pair in rule.enclosing for name in pair}
    head = [
        *("(" * (name in halves) + names[name] for name in reversed(rule.before)),
        nonterminals[rule.head],
        *(names[name] + ")" * (name in halves) for name in rule.after),
    ]

    def item(x: Item) -> str:
        if isinstance(x, Pair):
            return f"({' '.join([names[x.left], *map(item, x.body), names[x.right]])})"
        if isinstance(x, Run):
            return f"{names[x.name]}{{{x.least}..{'' if x.most is None else x.most}}}"
        return nonterminals[x.name] if isinstance(x, Call) else names[x.name]

    text = f"{' '.join(head)} -> {' '.join(map(item, rule.items)) or 'empty'}"
    if rule.condition != 1:
        text += f" where {_expression(rule.condition, names)}"
    factors = []
    for factor in rule.factors:
        if isinstance(factor, TableFactor):
            indices = slots_text(map(names.__getitem__, factor.residues), bars[factor.table])
        else:
            assert isinstance(factor, LengthFactor)
            indices = ", ".join(_expression(index, names) for index in factor.indices)
        factors.append(f"{factor.table}[{indices}]")
    return " : ".join([text, " ".join(factors)]) if factors else text


def _expression(value: Expression, names: Mapping[str, str], least: int = 0) -> str:
    """In brackets if its operator binds more loosely than `least`."""
    if isinstance(value, int):
        return str(value)
    if isinstance(value, Length):
        return f"len({names[value.name]})"
    if value.operator not in _LEVELS:
        return f"{value.operator}({', '.join(_expression(x, names) for x in value.operands)})"
    (left, right), level = value.operands, _LEVELS[value.operator]
    if value.operator == "==" and isinstance(left, Operation) and _is_truth(left):
        text, level = f"not {_expression(left, names, _NOT + 1)}", _NOT
    else:
        if level < _NOT:  # what was a comparison may have been folded to a truth value
            left, right = (
                Operation("==", (x, 1)) if isinstance(x, int) else x for x in (left, right)
            )
        sides = _expression(left, names, level), _expression(right, names, level + 1)
        text = f" {value.operator} ".join(sides)
    return f"({text})" if level < least else text


def _is_truth(value: Operation) -> bool:
    return value.operator in (*_COMPARISONS, "and", "or")
