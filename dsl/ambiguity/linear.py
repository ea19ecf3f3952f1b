"""Whether a condition on lengths can hold, when some of the lengths have no upper bound.

The condition is split into cases that are systems of linear inequalities, and each system is
tested over the rationals. So "cannot hold" is a proof, while "may hold" can be wrong for integers.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TypeAlias

from rnagc.dsl.ambiguity.budget import Budget
from rnagc.dsl.arithmetic import OPERATORS, Expression, Length, Operation, evaluate, measured

Interval: TypeAlias = tuple[int, int | None]
"""The least and the greatest length; None for no limit."""
Form: TypeAlias = tuple[int, ...]
"""A coefficient for each unknown length, then a constant."""
System: TypeAlias = frozenset[Form]
"""Forms that are all at least 0."""


def may_hold(condition: Expression, box: Mapping[str, Interval], budget: Budget) -> bool:
    """False only if no lengths within `box` meet the condition."""
    budget.spend(len(box) + 2 * _size(condition))
    if evaluate(condition, {name: least for name, (least, _) in box.items()}):
        return True
    unknowns = [name for name, (least, most) in box.items() if least != most]
    if not unknowns or measured(condition).isdisjoint(unknowns):
        return False
    cases = _Cases(unknowns, box, budget)
    return any(value for _, value in cases.truth(condition, cases.bounds()))


def must_hold(condition: Expression, box: Mapping[str, Interval], budget: Budget) -> bool:
    """True only if all lengths within `box` meet the condition."""
    return not may_hold(Operation("==", (condition, 0)), box, budget)


def _size(expression: Expression) -> int:
    return 1 + sum(map(_size, expression.operands)) if isinstance(expression, Operation) else 1


def _combine(a: int, x: Form, b: int = 0, y: Form | None = None) -> Form:
    return tuple(a * u + b * v for u, v in zip(x, y or x, strict=True))


class _Cases:
    """Splits expressions into the cases in which they are linear, dropping impossible ones."""

    def __init__(self, unknowns: list[str], box: Mapping[str, Interval], budget: Budget) -> None:
        self.unknowns, self.box, self.budget = unknowns, box, budget

    def constant(self, value: int) -> Form:
        return (*[0] * len(self.unknowns), value)

    def length(self, name: str) -> Form:
        if name in self.unknowns:
            return (*(int(name == other) for other in self.unknowns), 0)
        return self.constant(self.box[name][0])

    def bounds(self) -> System:
        forms = set()
        for name in self.unknowns:
            least, most = self.box[name]
            forms.add(_combine(1, self.length(name), -least, self.constant(1)))
            if most is not None:
                forms.add(_combine(-1, self.length(name), most, self.constant(1)))
        return frozenset(forms)

    def truth(self, expression: Expression, system: System) -> Iterator[tuple[System, bool]]:
        for case, form in self.values(expression, system):
            for narrower, sign in self.signs(form, case):
                yield narrower, sign != 0

    def values(self, expression: Expression, system: System) -> Iterator[tuple[System, Form]]:
        self.budget.spend(4 + len(self.unknowns))
        match expression:
            case int():
                yield system, self.constant(expression)
            case Length(name):
                yield system, self.length(name)
            case Operation("abs", (operand,)):
                for case, form in self.values(operand, system):
                    for narrower, sign in self.signs(form, case):
                        yield narrower, _combine(sign, form)
            case Operation("and" | "or" as operator, (left, right)):
                for case, value in self.truth(left, system):
                    if value == (operator == "or"):
                        yield case, self.constant(value)
                    else:
                        yield from self.values(right, case)
            case Operation(operator, (left, right)):
                for first, x in self.values(left, system):
                    for second, y in self.values(right, first):
                        yield from self.apply(operator, x, y, second)

    def apply(
        self, operator: str, x: Form, y: Form, system: System
    ) -> Iterator[tuple[System, Form]]:
        if operator in ("+", "-"):
            yield system, _combine(1, x, 1 if operator == "+" else -1, y)
        elif operator == "*":
            yield system, _combine(y[-1], x) if any(x[:-1]) else _combine(x[-1], y)
        else:
            for case, sign in self.signs(_combine(1, x, -1, y), system):
                if operator in ("min", "max"):
                    yield case, x if (sign < 0) == (operator == "min") else y
                else:
                    yield case, self.constant(OPERATORS[operator](sign, 0))

    def signs(self, form: Form, system: System) -> Iterator[tuple[System, int]]:
        if not any(form[:-1]):
            yield system, (form[-1] > 0) - (form[-1] < 0)
            return
        one = self.constant(1)
        for sign, added in (
            (-1, {_combine(-1, form, -1, one)}),
            (0, {form, _combine(-1, form)}),
            (1, {_combine(1, form, -1, one)}),
        ):
            if self.feasible(system | added):
                yield system | added, sign

    def feasible(self, system: System) -> bool:
        """Fourier-Motzkin elimination."""
        for k in range(len(self.unknowns)):
            lower = [form for form in system if form[k] > 0]
            upper = [form for form in system if form[k] < 0]
            self.budget.spend(len(system) + (2 + len(self.unknowns)) * len(lower) * len(upper))
            implied = {_combine(-y[k], x, x[k], y) for x in lower for y in upper}
            system = frozenset(form for form in system if form[k] == 0) | implied
        return all(form[-1] >= 0 for form in system)
