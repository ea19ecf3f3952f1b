"""Statements for one cell: its value, its options, and the flow back through it."""

from __future__ import annotations

from collections.abc import Iterable

from rnagc.codegen.operands import Loops, Operand
from rnagc.codegen.program import Program
from rnagc.codegen.recurrence import Term
from rnagc.codegen.syntax import Lines, block, product


def value(program: Program, node: int) -> Lines:
    """Add each option of the cell [i, j) to `total`, after the fill."""

    chain, name = program.storage[node].chain, program.name(node)
    carried = ["carry"] if chain else []

    def term(loops: Loops) -> Lines:
        notes = [f"note_derived(c, {o.pair[0]});" for o in loops.operands if o.pair]
        return loops.nest(
            "j",
            _recalled(loops),
            lambda w: [f"total = add(total, {product([*carried, w])});", *notes],
        )

    lines = [line for loops in _terms(program, node) if loops.term != chain for line in term(loops)]
    if not chain:
        return lines
    link = Loops(program, node, chain)
    lines += [
        f"/* {link.comment} */",
        f"if (j - i < {link.shortest}) break;",
        f"carry = {product(['carry', *(o.value for o in link.operands if not o.cell)])};",
        "i++;" if chain.widths[0] else "j--;",
        "if (carry == ZERO) break;",
        f"if (is_at_hand(c, {name}, i)) return add(total, MUL(carry, recall(c, {name}, i, j)));",
    ]
    return block("for (T carry = ONE;;)", lines)


def options(program: Program, node: int) -> Lines:
    """Offer each option of the cell [i, j) to `choice`, until one settles it."""

    def term(loops: Loops) -> Lines:
        taken = [f"take_cell(choice, {o.cell});" for o in loops.operands if o.cell]
        taken += [f"take_pair(choice, {', '.join(o.pair)});" for o in loops.operands if o.pair]
        taken += counted(loops.operands, "1", "PARSING && c->counting")
        taken.append("if (settle(choice)) return;")
        return loops.nest("j", _recalled(loops), lambda w: block(f"if (offer(choice, {w}))", taken))

    return ["(void)c;", *(line for loops in _terms(program, node) for line in term(loops))]


def forward(loops: Loops) -> Lines:
    """Add the term to its cell [i, j), during the fill."""
    cell = f"&cells(c, {loops.program.name(loops.node)}, i)[j]"
    return loops.nest("j", loops.operands, lambda weight: [f"accumulate({cell}, {weight});"])


def backward(loops: Loops) -> Lines:
    """The transpose of `forward`."""
    adjoint = f"adjoints(c, {loops.program.name(loops.node)}, i)[j]"
    lines = pass_back(loops.operands, "flow")
    if not lines:
        return []
    return loops.nest(
        "j", loops.operands, lambda weight: [f"const T flow = MUL({adjoint}, {weight});", *lines]
    )


def pass_back(operands: Iterable[Operand], flow: str) -> Lines:
    """Give operands that are not zero their part in the flow through an option."""
    lines, listed = [], list(operands)
    for operand in listed:
        if operand.adjoint:
            target = f"({operand.adjoint})[j]" if operand.moves else operand.adjoint
            lines.append(f"accumulate(&{target}, DIV({flow}, {operand.value}));")
        if operand.pair:
            target = "c->pairs.row[{}][{}]".format(*operand.pair)
            lines.append(f"if ({flow} != ZERO) accumulate(&{target}, {flow});")
    return lines + counted(listed, f"PROBABILITY({flow})", "c->counting")


def counted(operands: Iterable[Operand], times: str, condition: str | None) -> Lines:
    counts = [count for operand in operands for count in operand.counts]
    if not counts:
        return []
    lines = [f"const double times = {times} * c->job->count_weight;", *counts]
    return block(f"if ({condition})", lines) if condition else lines


def _terms(program: Program, node: int) -> list[Loops]:
    """The cheapest first, since an early term often settles the matter."""

    def cost(term: Term) -> int:
        return sum(program.storage[child].cost for child in term.refs.values())

    terms = sorted(program.schedule.nodes[node].terms, key=cost)
    return [Loops(program, node, term) for term in terms]


def _recalled(loops: Loops) -> list[Operand]:
    return [
        o._replace(value=f"CELL(value_{o.cell.split(',')[0]}, {o.cell})") if o.cell else o
        for o in loops.operands
    ]
