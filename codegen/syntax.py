"""Small pieces of C, as text. Statements are lists of lines."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import TypeAlias

from rnagc.dsl.arithmetic import Expression, Length

Lines: TypeAlias = list[str]

_FUNCTIONS = {"abs": "llabs", "min": "smaller", "max": "larger"}
_SYMBOLS = {"and": "&&", "or": "||"}


def block(head: str, body: Iterable[str], tail: str = "") -> Lines:
    return [f"{head} {{".lstrip(), *(f"  {line}" for line in body), f"}}{tail}"]


def product(factors: Iterable[str]) -> str:
    listed = [factor for factor in factors if factor != "ONE"]
    return reduce(lambda a, b: f"MUL({a}, {b})", listed) if listed else "ONE"


def linear(added: Iterable[str], subtracted: Iterable[str] = (), constant: int = 0) -> str:
    text = " + ".join(added) + "".join(f" - {name}" for name in subtracted)
    if not text:
        return str(constant)
    return text + (f" {'-' if constant < 0 else '+'} {abs(constant)}" if constant else "")


def minus(pointer: str, offset: str) -> str:
    if offset == "0":
        return pointer
    return f"{pointer} - ({offset})" if " " in offset else f"{pointer} - {offset}"


def at(positions: Iterable[str]) -> str:
    listed = ", ".join(positions)
    return f"AT({listed})" if listed else "NULL"


def braces(*fields: object) -> str:
    return "{" + ", ".join(map(str, fields)) + "}"


def arithmetic(expression: Expression, lengths: Mapping[str, str]) -> str:
    if isinstance(expression, int):
        return str(expression) if expression >= 0 else f"({expression})"
    if isinstance(expression, Length):
        return lengths[expression.name]
    operands = [arithmetic(operand, lengths) for operand in expression.operands]
    if expression.operator in _FUNCTIONS:
        return f"{_FUNCTIONS[expression.operator]}({', '.join(operands)})"
    wide = "(int64_t)" if expression.operator == "*" else ""
    symbol = _SYMBOLS.get(expression.operator, expression.operator)
    return f"({wide}{operands[0]} {symbol} {operands[1]})"
