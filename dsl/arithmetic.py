"""Integer expressions over the lengths of runs: length table indices and `where` conditions."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias


class Length(NamedTuple):
    """`len(name)`: how many residues a run or a nonterminal of the alternative covers."""

    name: str


class Operation(NamedTuple):
    """One of `OPERATORS`. Truth values are 0 and 1; one side of `*` is always a number."""

    operator: str
    operands: tuple[Expression, ...]


Expression: TypeAlias = int | Length | Operation

OPERATORS: Mapping[str, Callable[..., int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "abs": abs,
    "min": min,
    "max": max,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "and": operator.and_,
    "or": operator.or_,
}
"""`abs` takes one operand and every other operator two."""


def evaluate(expression: Expression, lengths: Mapping[str, int]) -> int:
    if isinstance(expression, int):
        return expression
    if isinstance(expression, Length):
        return lengths[expression.name]
    operands = (evaluate(operand, lengths) for operand in expression.operands)
    return int(OPERATORS[expression.operator](*operands))


def measured(expression: Expression) -> frozenset[str]:
    """The names whose lengths the expression reads."""
    if isinstance(expression, int):
        return frozenset()
    if isinstance(expression, Length):
        return frozenset({expression.name})
    return frozenset().union(*map(measured, expression.operands))


def substitute(expression: Expression, lengths: Mapping[str, Expression]) -> Expression:
    """Replace the lengths named in `lengths`, and fold whatever becomes constant."""
    if isinstance(expression, int):
        return expression
    if isinstance(expression, Length):
        return lengths.get(expression.name, expression)
    result = Operation(
        expression.operator, tuple(substitute(x, lengths) for x in expression.operands)
    )
    return result if measured(result) else evaluate(result, {})
