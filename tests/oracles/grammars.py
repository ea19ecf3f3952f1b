"""Random architectures, parameters and sequences. `rng` is a `numpy.random.Generator`."""

import math
import re
from functools import cache

import numpy as np

from oracles.layouts import layouts_of
from rnagc.dsl.errors import Error
from rnagc.dsl.reader import parse
from rnagc.dsl.sizes import yield_sizes
from rnagc.runtime.parameters.values import zero_parameters

# Shapes of alternatives: `.` is a residue, `x` a run, `N` any nonterminal, `@` the head itself,
# and `F` a nonterminal that stands nowhere but directly inside a pair.
ENDINGS = ["", "", ".", "x", "x", ".x.", "..", "(x)", "(.x.)"]
HELICES = ["(N)", "(N)", "(F)", "(F)", "@(N)", "(N)@", "N(F)", "(F)N", ".(F)", "(N)x", "STEM"]
GROWTH = [".@", "@.", ".@", "@.", "(N)@", "@(F)", ".N"]
OTHERS = [
    *(".N", "N.", ".@.", "N", "N", "NN", "N@", "@N", "N.N", "NNN"),
    *("xN", "Nx", "xNx", "x(F)x", "x(N)x", ".x(F)x.", "(xNx)", "x(F)", "xx", "x.N"),
    *("(N)(N)", "(F).(F)", "((N))", "(.(F))", "((N)N)", "(N(F))", "(NN)", ".N(F).", "(F)(F)N"),
]
CONDITIONS = ["{x} >= {k}", "{x} <= {k}", "{x} != {k}", "{x} < 2 or {x} > {k}", "2 * {x} > {k}"]
JOINT_CONDITIONS = [
    *("{x} + {y} <= {k} + 2", "{x} + {y} >= {k}", "{x} != {y}", "{x} == {y}", "{x} < {y}"),
    *("min({x}, {y}) >= 2", "max({x}, {y}) >= {k}", "abs({x} - {y}) <= 1"),
    "{x} + {y} <= 6 and max({x}, {y}) >= 2",
]
PROBE = 9
"""A grammar is kept if it has many derivations of this length, but few enough to enumerate."""


def random_grammar(rng, scored=True):
    """The text of an architecture that reads without errors. It may be ambiguous."""
    for _ in range(2000):
        text = _Writer(rng, scored).text()
        try:
            grammar = parse(text)
        except Error:
            continue
        if _is_rich(grammar, 25 if scored else 3):
            # A stream of its own leaves the rules, and so the cost of a seed, as they were drawn.
            return _Writer(rng.spawn(1)[0], scored).with_edges(text, grammar) if scored else text
    raise AssertionError(f"no random grammar was usable; the last was\n{text}")


def random_parameters(grammar, rng):
    """Log weights from a standard normal. A sparse table lists about half of its entries."""
    zero = zero_parameters(grammar)
    values = {}
    for name, array in zero.values.items():
        drawn = rng.normal(size=np.shape(array))
        if name in grammar.tables and grammar.tables[name].sparse:
            drawn[np.isnan(array) & (rng.random(drawn.shape) < 0.5)] = np.nan
        values[name] = np.asarray(drawn)
    return zero._replace(values=values)


def random_sequence(rng, n, unknown=0.05):
    """`unknown` is the share of N."""
    return "".join(rng.choice(list("ACGUN"), size=n, p=[*[(1 - unknown) / 4] * 4, unknown]))


def _is_rich(grammar, least):
    layouts = layouts_of(grammar)

    @cache
    def count(name, width, paired):
        return sum(
            math.prod(count(callee, j - i, paired) for callee, i, j in layout.calls)
            for _, placed in layouts(name, width)
            for layout in placed
            if paired or not layout.pairs
        )

    total, bare = (count(grammar.start, PROBE, paired) for paired in (True, False))
    return total - bare >= least and total <= 8000


class _Writer:
    """Writes one grammar, declaring tables as its rules come to need them."""

    def __init__(self, rng, scored):
        self.rng, self.scored = rng, scored
        self.names = ["S", "A", "B"][: self.pick([1, 2, 3, 3])]
        self.used = ["S"]
        self.declarations = []
        self.tables = {}

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def chance(self, probability):
        return self.rng.random() < probability

    def text(self):
        # `used` grows as rules name new nonterminals, so each one is reachable.
        rules = [rule for name in self.used for rule in self.rules(name)]
        header = ["architecture random", f"pairs {self.pick(['canonical', 'any'])}"]
        return "\n".join([*header, *["ambiguous"] * self.scored, *self.declarations, *rules, ""])

    def with_edges(self, text, grammar):
        """The text, with factors on the first or last residue of some nonterminals."""
        solid = {name for name, (least, _) in yield_sizes(grammar).items() if least}
        lines = text.splitlines()
        self.declarations = [line for line in lines if "->" not in line]
        rules = [self.rule_with_edges(line, solid) for line in lines if "->" in line]
        return "\n".join([*self.declarations, *rules, ""])

    def rule_with_edges(self, rule, solid):
        head, body = re.match("(.*)->(.*?)(?:where|:|@|$)", rule).groups()
        calls = [name for name in sorted(solid) if body.count(name) == 1]
        if not calls or self.chance(0.6):
            return rule
        edges = [f"{name}.{side}" for name in calls for side in ("first", "last")]
        given = list(self.rng.permutation(edges)[: self.pick([1, 2])])
        given += list(self.rng.permutation(re.findall("[p-s]", head))[: self.pick([0, 1])])
        emitted = list(self.rng.permutation(re.findall(r"\b[a-h]\b", body))[: self.pick([0, 1])])
        factor = self.table_factor(emitted, given)
        return rule.replace(" : ", f" : {factor} ") if " : " in rule else f"{rule} : {factor}"

    def rules(self, head):
        shapes = [self.pick(ENDINGS)] + [self.pick(HELICES)] * (head == "S" or self.chance(0.5))
        shapes += [self.pick(GROWTH)] * self.chance(0.7 if self.scored else 0.3)
        shapes += [self.pick(OTHERS)] * self.chance(0.9 if self.scored else 0.5)
        return [self.rule(head, shape) for shape in self.rng.permutation(shapes)]

    def call(self, names):
        name = self.pick(names)
        if name not in self.used:
            self.used.append(name)
        return name

    def rule(self, head, shape):
        if shape == "STEM":
            return self.stem(head)
        words, residues, runs = [], [], []
        for mark in shape:
            if mark in ".()":
                residues.append("abcdefgh"[len(residues)])
                words.append({".": "{}", "(": "({}", ")": "{})"}[mark].format(residues[-1]))
            elif mark == "x":
                runs.append("xy"[len(runs)])
                least = self.pick([0, 1, 1, 2, 3])
                words.append(f"{runs[-1]}{{{least}..{self.pick(['', '', least + 1, least + 4])}}}")
            elif mark == "@" and head != "F":
                words.append(head)
            else:
                choices = [x for x in self.names if x != head or shape != "N"] or self.names
                words.append(self.call(["F"] if mark == "F" else choices))
        lengths = [f"len({run})" for run in runs]
        if self.chance(0.04):
            lengths += [f"len({x})" for x in self.names if words.count(x) == 1][:1]
        body = " ".join(words) or "empty"
        if lengths and self.chance(0.4):
            body += f" where {self.condition(lengths)}"
        if not self.scored:
            return f"{head} -> {body}"
        head, context = self.context(head)
        factors = [self.residue_factor(residues, context) for _ in range(self.pick([0, 1, 1, 2]))]
        factors += [self.table_factor([run], []) for run in runs if self.chance(0.7)]
        if lengths:
            factors += [self.length_factor(lengths) for _ in range(self.pick([0, 1, 1, 2]))]
        scoring = " ".join(filter(None, factors))
        label = " @tied" if self.chance(0.1) else ""
        return f"{head} -> {body}{f' : {scoring}' if scoring else ''}{label}"

    def stem(self, head):
        rule = f"{head} -> (a {self.call(self.names)} b){{{self.pick(['1..', '2..', '1..3'])}}}"
        if not self.scored:
            return rule
        return (
            f"{rule} : {self.table_factor(['a', 'b'], [])} {self.length_entry('len(a)', 'linear')}"
        )

    def context(self, head):
        forms = ["{}", "{}", "{}", "p {} q", "p {}", "{} q", "r p {} q s", "{} q s", "r p {} q"]
        if head == "F":
            forms = ["{}", "(p {} q)", "(p {} q)", "r (p {} q) s", "p {} q"]
        form = self.pick(forms)
        return form.format(head), re.findall("[p-s]", form)

    def condition(self, lengths):
        x, y = self.rng.permutation(lengths)[[0, -1]]
        form = self.pick(JOINT_CONDITIONS if x != y and self.chance(0.8) else CONDITIONS)
        return form.format(x=x, y=y, k=self.pick([2, 3, 4]))

    def residue_factor(self, residues, context):
        chosen = list(self.rng.permutation(residues + context)[: self.pick([1, 2, 2, 3, 4, 4])])
        emitted = [x for x in chosen if x in residues and self.chance(0.8)]
        return chosen and self.table_factor(emitted, [x for x in chosen if x not in emitted])

    def table_factor(self, emitted, given):
        def slots(left, right):
            return " ".join([*left, *["|"] * bool(right), *right])

        shape = len(emitted), len(given)
        if shape not in self.tables or self.chance(0.6):
            name = self.tables[shape] = f"t{len(self.declarations)}"
            letters = "abcd"[: sum(shape)]
            declared = slots(letters[: shape[0]], letters[shape[0] :])
            self.declarations.append(f"table {name}[{declared}]")
        return f"{self.tables[shape]}[{slots(emitted, given)}]"

    def length_factor(self, lengths):
        x, y = self.rng.permutation(lengths)[[0, -1]]
        if x != y and self.chance(0.2):
            name = f"n{len(self.declarations)}"
            self.declarations.append(f"length {name} {self.span()}, {self.span()}")
            factor = f"{name}[{x}, {y}]"
        else:
            joint = [f"{x} + {y}", f"{x} + {y}", f"abs({x} - {y})", f"min({x}, {y})"]
            index = self.pick([x, x, f"{x} + 2", *(joint if x != y else [])])
            factor = self.length_entry(index, self.pick([None, "flat", "linear", "log"]))
        return f"{factor} if {self.condition(lengths)}" if self.chance(0.2) else factor

    def length_entry(self, index, tail):
        name = f"n{len(self.declarations)}"
        self.declarations.append(f"length {name} {self.span()}{f' tail {tail}' if tail else ''}")
        return f"{name}[{index}]"

    def span(self):
        return f"{self.pick([0, 0, 1])}..{self.pick([2, 4, 7])}"
