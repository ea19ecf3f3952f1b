"""Syntax trees of arithmetic to `Expression`, with constants and parameters filled in."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, TypeAlias

from textx import get_children_of_type

from rnagc.dsl import limits
from rnagc.dsl.arithmetic import OPERATORS, Expression, Length, Operation, evaluate
from rnagc.dsl.diagnostics import Report, check_limit, mistake
from rnagc.dsl.syntax import Node, kind, position

Value: TypeAlias = Expression | str
"""A string is a symbolic value of a parameter, as `left` in `M<left>`."""

FIRST, LAST = Length("first pair"), Length("last pair")
"""In a guard, 1 for that pair of a stem. No name in a file holds a space."""
_TRUTH_OPERATORS = frozenset({"<", "<=", ">", ">=", "==", "!=", "and", "or"})


def operate(operator: str, *operands: Expression) -> Expression:
    """An operation, folded where a constant decides it."""
    result = Operation(operator, operands)
    if all(isinstance(operand, int) for operand in operands):
        return evaluate(result, {})
    if operator in ("and", "or"):
        for known, other in (operands, operands[::-1]):
            if isinstance(known, int):
                return other if bool(known) == (operator == "and") else known
    return result


def conjunction(conditions: Iterable[Expression]) -> Expression:
    result: Expression = 1
    for condition in conditions:
        result = operate("and", result, condition)
    return result


def conjuncts(condition: Expression) -> list[Expression]:
    if isinstance(condition, Operation) and condition.operator == "and":
        return [part for operand in condition.operands for part in conjuncts(operand)]
    return [] if condition == 1 else [condition]


def size(expression: Expression) -> int:
    """How many operators the expression holds."""
    return 1 + sum(map(size, expression.operands)) if isinstance(expression, Operation) else 0


def variables(node: Node) -> list[Node]:
    """The names that an expression's syntax reads."""
    return list(get_children_of_type("Variable", node))


def lone_variable(node: Node) -> str | None:
    """The name, if the expression is nothing more."""
    while kind(node) in ("Sum", "Product") and len(node.operands) == 1:
        node = node.operands[0]
    plain = kind(node) == "Signed" and not node.negated and kind(node.operand) == "Variable"
    return node.operand.text if plain else None


class Scope(NamedTuple):
    """What names mean at one place in a file."""

    report: Report
    names: Mapping[str, Value]
    measure: Callable[[Node], Expression] | None = None
    """Gives `len(node)`, in the places that have lengths."""

    def bind(self, names: Mapping[str, Value]) -> Scope:
        return self._replace(names={**self.names, **names})

    def integer(self, node: Node) -> int:
        value = self.value(node)
        if not isinstance(value, int):
            raise mistake("wrong-type", position(node), expected="a constant number")
        return value

    def length(self, node: Node) -> int:
        """A bound of a run or of a length table."""
        value = self.integer(node)
        if value < 0:
            raise mistake("wrong-type", position(node), expected="a length of 0 or more")
        check_limit(value, limits.LENGTH, "this length", position(node))
        return value

    def span(self, node: Node) -> tuple[int, int]:
        """`least..most`, or one length."""
        least = self.length(node.least)
        most = self.length(node.most) if node.most else least
        if least > most:
            raise mistake("empty-range", position(node), least=least, most=most)
        return least, most

    def number(self, node: Node) -> Expression:
        value = self.value(node)
        if isinstance(value, str) or value in (FIRST, LAST) or _is_condition(value):
            raise mistake("wrong-type", position(node), expected="a number")
        return value

    def condition(self, node: Node) -> Expression:
        value = self.value(node)
        if isinstance(value, int):
            return int(value != 0)
        if isinstance(value, str) or not (_is_condition(value) or value in (FIRST, LAST)):
            raise mistake("wrong-type", position(node), expected="a comparison")
        return value

    def value(self, node: Node) -> Value:
        if len(getattr(node, "operands", ())) > limits.OPERATORS:
            check_limit(len(node.operands), limits.OPERATORS, "this expression", position(node))
        value = self._value(node)
        if isinstance(value, int) and abs(value) > limits.NUMBER:
            check_limit(abs(value), limits.NUMBER, "this number", position(node))
        if isinstance(value, Operation) and size(value) > limits.OPERATORS:
            check_limit(size(value), limits.OPERATORS, "this expression", position(node))
        return value

    def _value(self, node: Node) -> Value:
        match kind(node):
            case "Number":
                return int(node.text)
            case "Variable":
                if node.text not in self.names:
                    raise self.report.unknown("constant", node.text, self.names, position(node))
                return self.names[node.text]
            case "Measure":
                if self.measure is None:
                    raise mistake("wrong-type", position(node), expected="a constant number")
                return self.measure(node.target)
            case "Edge":
                raise mistake("wrong-type", position(node), expected="a number")
            case "Function":
                return self._function(node)
            case "Not" if node.negated:
                return operate("==", self.condition(node.operand), 0)
            case "Signed" if node.negated:
                return operate("-", 0, self.number(node.operand))
            case "Not" | "Signed" | "Brackets":
                return self.value(node.operand)
            case _ if not node.operators:
                return self.value(node.operands[0])
            case "Comparison":
                links = zip(node.operators, node.operands, node.operands[1:], strict=False)
                return conjunction(self._compare(*link) for link in links)
            case _:
                return self._chain(node)

    def _function(self, node: Node) -> Expression:
        name, count = node.function, 1 if node.function == "abs" else 2
        if len(node.operands) != count:
            expected = "1 number" if count == 1 else "2 numbers"
            found = len(node.operands)
            raise mistake("wrong-arity", position(node), name=name, expected=expected, found=found)
        return operate(name, *map(self.number, node.operands))

    def _compare(self, operator: str, left: Node, right: Node) -> Expression:
        a, b = self.value(left), self.value(right)
        if not isinstance(a, str) and not isinstance(b, str):
            return operate(operator, a, b)
        if operator not in ("==", "!=") or isinstance(a, tuple) or isinstance(b, tuple):
            raise mistake("wrong-type", position(left), expected="two numbers")
        return int(OPERATORS[operator](a, b))

    def _chain(self, node: Node) -> Expression:
        read = self.condition if kind(node) in ("And", "Or") else self.number
        result = read(node.operands[0])
        for operator, operand in zip(node.operators, node.operands[1:], strict=True):
            value = read(operand)
            if operator == "*" and not (isinstance(result, int) or isinstance(value, int)):
                raise mistake("not-linear", position(operand))
            result = operate(operator, result, value)
        return result


def _is_condition(value: Expression) -> bool:
    return isinstance(value, Operation) and value.operator in _TRUTH_OPERATORS
