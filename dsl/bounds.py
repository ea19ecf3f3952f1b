"""Narrow the bounds of runs to what their conditions allow, and drop what the bounds then imply.

The kernel's loops come from the bounds and the ambiguity proof reads bounds and condition, so both
gain from tight bounds and short conditions. No step changes the set of lengths that is allowed.
"""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from rnagc.dsl import limits
from rnagc.dsl.arithmetic import Expression, Length, evaluate, measured
from rnagc.dsl.expressions import size

Interval: TypeAlias = tuple[float, float]
"""Whole numbers, or infinite where there is no bound."""
Box: TypeAlias = Mapping[str, Interval]
_ANY_LENGTH = (0, math.inf)
_ROUNDS = 4
_ENUMERATION_STEPS = 2_000_000


def interval(expression: Expression, box: Box) -> Interval:
    """Bounds on an expression's value. A length that is not in `box` may be anything."""
    if isinstance(expression, int):
        return expression, expression
    if isinstance(expression, Length):
        return box.get(expression.name, _ANY_LENGTH)
    operands = [interval(operand, box) for operand in expression.operands]
    (a, b), (c, d) = operands[0], operands[-1]
    match expression.operator:
        case "+":
            return a + c, b + d
        case "-":
            return a - d, b - c
        case "*":
            corners = [x * y if x and y else 0 for x in (a, b) for y in (c, d)]
            return min(corners), max(corners)
        case "abs":
            return max(a, -b, 0), max(-a, b)
        case "min" | "and":
            return min(a, c), min(b, d)
        case "max" | "or":
            return max(a, c), max(b, d)
        case "<":
            return b < c, a < d
        case "<=":
            return b <= c, a <= d
        case ">":
            return a > d, b > c
        case ">=":
            return a >= d, b >= c
        case operator:
            surely, maybe = a == b == c == d, a <= d and c <= b
            return (surely, maybe) if operator == "==" else (not maybe, not surely)


class Narrower:
    """Narrows by intervals, then exactly by enumeration while one budget of steps lasts."""

    def __init__(self) -> None:
        self._steps = _ENUMERATION_STEPS

    def narrow(
        self, box: Box, conditions: Sequence[Expression]
    ) -> tuple[Box, list[Expression]] | None:
        """The narrowed box and the conditions still needed, or None if no lengths satisfy them."""
        if any(least > most for least, most in box.values()):
            return None
        box = dict(box)
        needed = list(dict.fromkeys(conditions))
        for _ in range(_ROUNDS):
            if not _possible(needed, box):
                return None
            needed = [condition for condition in needed if not interval(condition, box)[0]]
            before = dict(box)
            for name in _names(needed):
                if name in box:
                    box[name] = _shave(name, box, needed)
                    if box[name][0] > box[name][1]:
                        return None
            if box == before:
                break
        return self._enumerate(box, needed)

    def _enumerate(
        self, box: Box, conditions: list[Expression]
    ) -> tuple[Box, list[Expression]] | None:
        finite = {name for name, (_, most) in box.items() if most < math.inf}
        exact = [condition for condition in conditions if measured(condition) <= finite]
        names = _names(exact)
        ranges = [range(int(box[name][0]), int(box[name][1]) + 1) for name in names]
        steps = math.prod(map(len, ranges)) * sum(map(size, exact))
        if not exact or steps > min(self._steps, _ENUMERATION_STEPS // 10):
            return box, conditions
        self._steps -= steps
        points = {}
        for point in itertools.product(*ranges):
            lengths = dict(zip(names, point, strict=True))
            points[point] = {i for i, x in enumerate(exact) if not evaluate(x, lengths)}
        allowed = [point for point, broken in points.items() if not broken]
        if not allowed:
            return None
        spans = [(min(axis), max(axis)) for axis in zip(*allowed, strict=True)]
        refusals = {
            frozenset(broken)
            for point, broken in points.items()
            if broken and all(a <= x <= b for x, (a, b) in zip(point, spans, strict=True))
        }
        # The author's own conditions come first, so those of the tables are dropped by preference.
        dropped: set[int] = set()
        for index in reversed(range(len(exact))):
            if not any(broken <= dropped | {index} for broken in refusals):
                dropped.add(index)
        implied = [exact[index] for index in dropped]
        narrowed = {**box, **dict(zip(names, spans, strict=True))}
        return narrowed, [condition for condition in conditions if condition not in implied]


def _names(conditions: Sequence[Expression]) -> list[str]:
    return sorted({name for condition in conditions for name in measured(condition)})


def _possible(conditions: Sequence[Expression], box: Box) -> bool:
    return all(interval(condition, box)[1] for condition in conditions)


def _shave(name: str, box: Box, conditions: Sequence[Expression]) -> Interval:
    """Cut from both ends of one interval the lengths at which a condition surely fails."""
    conditions = [condition for condition in conditions if name in measured(condition)]
    least, most = box[name]
    lengths = range(int(least), int(min(most, limits.LENGTH)) + 1)

    def possible(low: float, high: float) -> bool:
        return _possible(conditions, {**box, name: (low, high)})

    if not possible(most if most < math.inf else limits.LENGTH + 1, most):
        most = least + bisect.bisect(lengths, False, key=lambda n: not possible(n, most)) - 1
    if not possible(least, least):
        least += bisect.bisect(lengths, False, key=lambda n: possible(least, n))
    return least, most
