"""The body of the function that fills row i of a step's nodes, and that of its transpose."""

from __future__ import annotations

from functools import reduce

from rnagc.codegen import cells, rows
from rnagc.codegen.operands import Loops
from rnagc.codegen.program import Program
from rnagc.codegen.schedule import Step
from rnagc.codegen.syntax import Lines, block, braces, product


def split_spec(loops: Loops) -> str:
    left, right = loops.term.refs.values()
    names = map(loops.program.name, (loops.node, left, right))
    return braces(*names, loops.program.schedule.least[left])


class StepWriter:
    def __init__(self, program: Program, step: Step) -> None:
        self.program, self.plan, self.step = program, program.schedule, step
        self.direct: dict[int, list[Loops]] = {node: [] for node in step.nodes}
        self.feedback: dict[int, list[Loops]] = {node: [] for node in step.nodes}
        """The terms that read a row of this step while it is being filled."""
        for node in step.nodes:
            for term in self.plan.nodes[node].terms:
                terms = self.feedback if self.plan.feeds_back(step, term) else self.direct
                terms[node].append(Loops(program, node, term))

    def forward(self) -> Lines:
        names = [self.program.name(node) for node in self.step.nodes]
        lines = [f"const Range row = begin_row(c, {names[0]}, i);"]
        lines += [f"begin_row(c, {name}, i);" for name in names[1:]]
        lines += [f"T *out_{name} = cells(c, {name}, i);" for name in names]
        body = [line for node in self.step.nodes for line in self._direct_forward(node)]
        if self.step.recursive:
            body += self._recursion(backward=False)
        lines += block("if (row.first <= row.last)", body)
        return lines + [f"end_row(c, out_{name}, row);" for name in names]

    def backward(self) -> Lines:
        names = [self.program.name(node) for node in self.step.nodes]
        lines = [f"const Range row = in_window(c, {names[0]}, i);"]
        lines.append("if (row.first > row.last) return;")
        for name in names:
            lines.append(f"T *from_{name} = adjoints(c, {name}, i);")
            lines.append(f"end_row(c, from_{name}, row);")
        if self.step.recursive:
            lines += self._recursion(backward=True)
        for node, name in zip(self.step.nodes, names, strict=True):
            if self.plan.shapes[node] == "sum":
                for loops in self.feedback[node]:
                    lines += rows.backward(loops, f"from_{name}", to_node=False)
            for loops in self.direct[node]:
                lines += self._routine(node, "backward") or rows.backward(loops, f"from_{name}")
        return lines

    def _direct_forward(self, node: int) -> Lines:
        out, terms = f"out_{self.program.name(node)}", self.direct[node]
        if routine := self._routine(node, "forward"):
            return routine
        together = [
            loops
            for loops in terms
            if len(loops.term.parts) == 1 and not self.plan.outgrows(node, loops.term)
        ]
        lines = rows.fused(together, out)
        for loops in terms:
            if loops not in together:
                lines += rows.forward(loops, out)
        return lines

    def _routine(self, node: int, direction: str) -> Lines:
        """The call of a tiled routine, if one fits the node."""
        if node in self.program.bands:
            return [f"band_{direction}(c, {self.program.bands.index(node)}, i, row);"]
        if node not in self.program.splits:
            return []
        arguments = f"c, {self.program.splits.index(node)}, i"
        if direction == "backward":
            return [f"split_backward({arguments}, row);"]
        skips = [Loops(self.program, *skip).operands for skip in self.plan.skips(node)]
        weights = [product(o.value for o in operands if not o.moves) for operands in skips]
        least = reduce(lambda a, b: f"MIN({a}, {b})", dict.fromkeys(weights or ["ZERO"]))
        return [f"split_forward({arguments}, i < c->n ? {least} : ZERO, row);"]

    def _recursion(self, backward: bool) -> Lines:
        """Left recursion: cell by cell along the row, with every node of the step in each cell."""
        feedback = [loops for node in self.step.nodes for loops in self.feedback[node]]
        only = feedback[0].term
        if len(feedback) == 1 and only.widths == (0, 1):
            return self._scan(feedback[0], backward)
        head, each_cell, rest, earlier, declared = [], [], [], [], rows.Declared()
        for loops in reversed(feedback) if backward else feedback:
            name, shape = self.program.name(loops.node), self.plan.shapes[loops.node]
            if shape == "sum":
                declarations, weight, pointers = rows.prepare(loops, declared)
                head += declarations
                *factors, node = (f"{pointer}[j]" for pointer in pointers)
                source, target = node, f"out_{name}[j]"
                if backward:
                    source, target = f"from_{name}[j]", f"({loops.operands[-1].adjoint})[j]"
                    head.append(f"(void){pointers[-1]};")
                each_cell.append(f"accumulate(&{target}, {product([weight, *factors, source])});")
            elif shape == "split":
                arguments = f"c, {int(backward)}, &(SplitSpec){split_spec(loops)}, i"
                each_cell.append(f"split_cell({arguments}, block, j);")
                rest.append(f"split_block({arguments}, block, row);")
                earlier.append(f"split_earlier({arguments}, row);")
            else:
                each_cell += cells.backward(loops) if backward else cells.forward(loops)
        first, last = "MAX(block, row.first)", "MIN(block + BLOCK - 1, row.last)"
        if backward:
            blocks = (
                "for (int block = row.last & -BLOCK; block + BLOCK > row.first; block -= BLOCK)"
            )
            body = rest + block(f"for (int j = {last}; j >= {first}; j--)", each_cell)
        else:
            blocks = "for (int block = row.first & -BLOCK; block <= row.last; block += BLOCK)"
            body = block(f"for (int j = {first}; j <= {last}; j++)", each_cell) + rest
        bounds = [rows.WHOLE_ROW, "(void)lo, (void)hi;"]
        loop = block(blocks, body)
        return block("", bounds + head + (loop + earlier if backward else earlier + loop))

    def _scan(self, loops: Loops, backward: bool) -> Lines:
        """A node that grows by one residue on the right carries its value in a register."""
        declarations, weight, pointers = rows.prepare(loops, {})
        factor, name = rows.vector_product(weight, pointers[:-1]), self.program.name(loops.node)
        call = f"scan_backward(from_{name}" if backward else f"scan_forward(out_{name}"
        return block(
            "",
            [
                rows.WHOLE_ROW,
                *declarations,
                f"(void){pointers[-1]};",
                f"{rows.EACH_VECTOR} store(c->flow + j, {factor});",
                f"{call}, c->flow, row);",
            ],
        )
