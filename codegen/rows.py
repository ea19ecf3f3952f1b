"""Statements that add terms to a row, a vector at a time, and that pass flow back through them.

`row` is the range of the row's columns. A statement works on those from `lo` to `hi`, with `lo`
rounded down to a whole vector: cells that cannot exist are zero everywhere, so they add nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from rnagc.codegen import cells
from rnagc.codegen.operands import SCRATCH, Loops, Operand
from rnagc.codegen.syntax import Lines, block, product

EACH_VECTOR = "for (int j = lo; j <= hi; j += LANES)"
WHOLE_ROW = "const int lo = floor_lanes(row.first), hi = row.last;"

Declared = dict[object, int]
"""The numbers of the variables of one C block, by their meaning, so that its terms share them."""


def pointers(
    operands: Sequence[Operand], first: str, declared: Declared
) -> tuple[Lines, list[str]]:
    """Declare a row pointer for each operand; no cell left of `first` exists. Also their names."""
    lines, names = [], []
    for operand in operands:
        key = operand.row or (operand.value, first)
        is_new, number = key not in declared, declared.setdefault(key, len(declared))
        name, scratch = f"a{number}", f"c->scratch[{number}]"
        names.append(name)
        if not is_new:
            continue
        if operand.row:
            lines.append(f"const T *{name} = {operand.row.replace(SCRATCH, scratch)};")
        else:
            lines.append(f"T *{name} = {scratch};")
            lines.append(f"fill({name}, lo, hi, ZERO);")
            lines.append(
                f"for (int j = MAX(lo, {first}); j <= hi; j++) {name}[j] = {operand.value};"
            )
    return lines, names


def vector_product(weight: str, rows: Sequence[str]) -> str:
    scalar = [] if weight == "ONE" else [f"splat({weight})"]
    return product([*scalar, *(f"load({row} + j)" for row in rows)])


def prepare(loops: Loops, declared: Declared) -> tuple[Lines, str, list[str]]:
    """For a term without loops: declarations, its scalar weight, and its rows (the node's last)."""
    moving = [operand for operand in loops.operands if operand.moves]
    lines, names = pointers(moving, f"i + {loops.shortest}", declared)
    weight = product(operand.value for operand in loops.operands if not operand.moves)
    if weight != "ONE":
        # What stands still can lie past the end of the sequence, where the term does not fit.
        name = f"w{declared.setdefault(loops, len(declared))}"
        lines.append(f"const T {name} = hi - i < {loops.shortest} ? ZERO : {weight};")
        weight = name
    return [f"/* {loops.comment} */", *lines], weight, names


def fused(terms: Sequence[Loops], out: str) -> Lines:
    """Set the row to the sum of terms without loops, in one pass."""
    if not terms:
        return [f"fill({out}, floor_lanes(row.first), row.last, ZERO);"]
    lines, sums, declared = [WHOLE_ROW], Lines(), Declared()
    for loops in terms:
        declarations, weight, rows = prepare(loops, declared)
        lines += declarations
        vector = vector_product(weight, rows)
        sums.append(f"sum = vadd(sum, {vector});" if sums else f"V sum = {vector};")
    return block("", lines + block(EACH_VECTOR, [*sums, f"store({out} + j, sum);"]))


def forward(loops: Loops, out: str) -> Lines:
    """Add any one term to the row."""
    if not loops.term.parts:
        return _single_cell(loops, cells.forward(loops))
    return _over_rows(
        loops, lambda w, rows: [f"{EACH_VECTOR} vaccumulate({out} + j, {vector_product(w, rows)});"]
    )


def backward(loops: Loops, adjoint: str, to_node: bool = True) -> Lines:
    """The transpose of `forward`. A recursion has already passed its adjoints `to_node`."""
    if not loops.term.parts:
        return _single_cell(loops, cells.backward(loops))
    *moving, node = [operand for operand in loops.operands if operand.moves]
    still = [operand for operand in loops.operands if not operand.moves]
    each_cell = "EACH_FLOW(j, first, hi)"
    lone = [o._replace(counts=()) for o in moving if o.pair and not o.pair_row]
    by_cell = block(each_cell, cells.pass_back(lone, "c->flow[j]")) if lone else []
    count_rows = [operand.count_row for operand in moving if operand.count_row]
    singly = [operand for operand in moving if not operand.count_row]
    if counts := cells.counted(singly, "PROBABILITY(c->flow[j])", None):
        by_cell += block(f"if (c->counting) {each_cell}", counts)
    by_row = cells.pass_back(still, "total")
    pair_rows = [operand.pair_row for operand in moving if operand.pair_row]
    # The flow itself reads the node's cells, which are kept only if something needs it.
    always = any(operand.pair or operand.cell for operand in (*moving, *still))
    if not (to_node or by_cell or by_row or pair_rows or count_rows):
        return []

    def body(weight: str, rows: list[str]) -> Lines:
        passed = [f"const V passed = {vector_product(weight, [adjoint, *rows[:-1]])};"]
        start = [f"T *to = {node.adjoint};"] * to_node
        plain = passed + ["vaccumulate(to + j, passed);"] * to_node
        each_vector = [*plain, f"const V flow = MUL(passed, load({rows[-1]} + j));"]
        each_vector += [f"vaccumulate({row} + j, flow);" for row in pair_rows]
        each_vector += [f"if (c->counting) vaccumulate({row} + j, flow);" for row in count_rows]
        if by_cell:
            each_vector.append(("" if lone else "if (c->counting) ") + "store(c->flow + j, flow);")
        each_vector += ["sum = vadd(sum, flow);"] * bool(by_row)
        full = ["V sum = splat(ZERO);"] * bool(by_row) + block(EACH_VECTOR, each_vector) + by_cell
        full += ["const T total = lane_sum(sum);", *by_row] if by_row else []
        if always or not to_node:
            return start + full
        if not (by_cell or by_row or count_rows):
            return [*start, f"(void){rows[-1]};", *block(EACH_VECTOR, plain)]
        return start + block("if (c->counting)", full) + block(f"else {EACH_VECTOR}", plain)

    lines = _over_rows(loops, body)
    reaches_pairs = to_node and loops.program.storage[loops.term.refs[loops.last]].has_pairs
    return lines if always or reaches_pairs else block("if (c->counting)", lines)


def _single_cell(loops: Loops, lines: Lines) -> Lines:
    j = f"i + {loops.width}"
    inside = f"if (row.first <= {j} && {j} <= row.last)"
    return block(inside, [f"const int j = {j};", *lines]) if lines else []


def _over_rows(loops: Loops, body: Callable[[str, list[str]], Lines]) -> Lines:
    """The term's loops around `body(weight, rows)`, which works on the columns that fit."""
    plan = loops.program.schedule
    first = f"MAX(row.first, {loops.column(plan.shortest_part(loops.term.parts[loops.last]))})"
    outgrows = plan.outgrows(loops.node, loops.term)
    last = f"MIN(row.last, {loops.column('c->span')})" if outgrows else "row.last"
    lines, rows = pointers([o for o in loops.operands if o.moves], "first", {})
    bounds = [
        f"const int first = {first}, lo = floor_lanes(first), hi = {last};",
        "if (first > hi) continue;",
    ]
    still = [operand for operand in loops.operands if not operand.moves]
    return loops.nest("row.last", still, lambda weight: bounds + lines + body(weight, rows))
