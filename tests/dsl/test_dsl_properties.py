"""The analyses and expansions against plain enumeration, on seeded random grammars."""

import itertools
import random
from collections import Counter

from rnagc.dsl.arithmetic import evaluate
from rnagc.dsl.grammar import Call, LengthFactor, Pair, Residue, Run, TableFactor
from rnagc.dsl.reader import GrammarError, parse
from rnagc.dsl.sizes import yield_sizes


def derivations(grammar, name, start, room):
    """(dot-bracket, steps) for each derivation of at most `room` residues from position `start`.

    A step is an alternative with the position of each residue that it names, and of its runs.
    """
    for rule in grammar.rules[name]:
        for text, steps, places in _sequences(grammar, rule.items, start, room):
            places |= {x: start - 1 - i for i, x in enumerate(rule.before)}
            places |= {x: start + len(text) + i for i, x in enumerate(rule.after)}
            yield text, [(rule, places), *steps]


def _sequences(grammar, items, start, room):
    if room < 0 or not items:
        yield from [("", [], {})] * (room >= 0)
        return
    item = items[0]
    if isinstance(item, Residue):
        firsts = [(".", [], {item.name: start})]
    elif isinstance(item, Run):
        firsts = [("." * n, [], {}) for n in range(item.least, item.most + 1)]
    elif isinstance(item, Call):
        firsts = [(*found, {}) for found in derivations(grammar, item.name, start, room)]
    else:
        firsts = [
            (f"({text})", steps, {**places, item.left: start, item.right: start + len(text) + 1})
            for text, steps, places in _sequences(grammar, item.body, start + 1, room - 2)
        ]
    for text, steps, places in firsts:
        for rest in _sequences(grammar, items[1:], start + len(text), room - len(text)):
            yield text + rest[0], steps + rest[1], places | rest[2]


def pairs_of(text):
    opened, pairs = [], set()
    for place, letter in enumerate(text):
        if letter == "(":
            opened.append(place)
        elif letter == ")":
            pairs.add((opened.pop(), place))
    return pairs


def test_narrowing_keeps_the_lengths_that_are_allowed():
    terms = ["x", "y", "x + y", "x - y", "abs(x - y)", "min(x, y)", "max(x, 2 * y)", "9 - 2 * x"]
    outcomes = Counter()
    for seed in range(150):
        rng = random.Random(seed)

        def comparison(rng=rng):
            operator = rng.choice(["<", "<=", "<=", ">", ">=", "==", "!="])
            return f"{rng.choice(terms)} {operator} {rng.randrange(12)}"

        where = f"{comparison()} {rng.choice(['and', 'or', 'and not'])} {comparison()}"
        guard, index, tail = rng.choice(["1 == 1", comparison()]), rng.choice(terms), seed % 2
        allows = eval(
            f"lambda x, y: ({where}) and (not {guard} or 2 <= {index} <= {999 if tail else 9})"
        )
        expected = {point for point in itertools.product(range(1, 25), range(25)) if allows(*point)}
        clauses = f"where {where} : u[{index}] if {guard}".replace("max", "MAX")
        clauses = clauses.replace("x", "len(x)").replace("y", "len(y)").replace("MAX", "max")
        most = rng.choice(["", "24"])
        try:
            (rule,) = parse(
                f"architecture t\nlength u 2..9 {'tail flat' * tail}\n"
                f"S -> x{{1..{most}}} y{{0..{most}}} {clauses}"
            ).rules["S"]
        except GrammarError as error:
            assert (error.diagnostics[0].kind, expected) == ("never-applies", set()), seed
            outcomes["never"] += 1
            continue
        spans = [range(x.least, 25 if x.most is None else min(x.most + 1, 25)) for x in rule.items]
        points = itertools.product(*spans)
        assert {(x, y) for x, y in points if evaluate(rule.condition, {"x": x, "y": y})} == expected
        if most and rule.condition != 1:
            assert [(span[0], span[-1]) for span in spans] == [
                (min(axis), max(axis)) for axis in zip(*expected, strict=True)
            ], seed
        outcomes["applies"] += 1
    assert min(outcomes["never"], outcomes["applies"]) > 10


def test_contexts_ends_and_sizes():
    shapes = ["(a {} b)"] * 4 + ["{}", "(g (a {} b) h)", "(a g {} b)", "(a g {} h b)", "a {}"]
    shapes += ["{} x{{0..1}}", "(a x{{1}} {} b)", "(a b) {}", "(a {} x{{0..1}} b)"]
    heads = ["e (c F d) f", "(e c F d f)", "(e c F d) f", "(e (c F d) f)", "e c F d f"]
    verdicts = Counter()
    for seed in range(150):
        rng = random.Random(seed)
        text = "architecture t\ntable u[a b c d]\n"
        for name, callee in ("SG", "GF"):
            options = [rng.choice(shapes).format(callee) for _ in range(rng.choice((1, 1, 2)))]
            text += f"{name} -> {' | '.join(options)}\n"
        head, body = rng.choice(heads), " -> x{1..2} : u[e c d f]"
        free = parse(f"{text}e c F d f{body}")
        found = list(derivations(free, "S", 0, 99))
        uses = [(x, places) for x, steps in found for rule, places in steps if rule.head == "F"]

        beyond = {i for x, at in uses for i, n in enumerate("ecdf") if not 0 <= at[n] < len(x)}
        assert set(free.tables["u"].ends) == beyond, text
        sizes = [len(structure) for structure, _ in found]
        assert yield_sizes(free)["S"] == (min(sizes), max(sizes))

        claims = dict(zip(heads, (["cd"], ["ef"], ["ed"], ["cd", "ef"], []), strict=True))[head]
        holds = all((at[a], at[b]) in pairs_of(x) for x, at in uses for a, b in claims)
        try:
            proved = bool(parse(text + head + body))
        except GrammarError as error:
            proved = False
            assert {found.kind for found in error.diagnostics} == {"broken-context"}
        assert proved == holds, text + head
        verdicts[proved] += bool(claims)
    assert min(verdicts[True], verdicts[False]) > 10


def test_a_stem_scores_each_number_of_pairs_once_and_as_written():
    guards = ["1 == 1", "first", "last", "not first", "not last", "first and last", "first or last"]
    for seed in range(100):
        rng = random.Random(seed)
        least, most = rng.randint(1, 3), rng.choice([None, None, 3, 6])
        tail, offset = rng.choice(["", "tail flat", "tail linear"]), rng.randrange(2)
        pair, stack = rng.choice(guards), rng.choice(guards)
        skipped = rng.randint(4, 6) if most else 0
        edges = "edge[a b | c] if first  edge[a b | d]  pair[b a] if first and not last"
        body, rest = ("d", edges) if seed % 2 else ("P", "\n(c P d) -> a")
        grammar = parse(f"""architecture t
            table pair[a b]
            table stack[a b | c d]
            table edge[a b | c]
            length stem 2..4 {tail}
            S -> c (a {body} b){{{least}..{most or ""}}} where len(a) != {skipped}
               : pair[a b] if {pair}  stack[a b | a' b'] if {stack}  stem[len(b) + {offset}] {rest}
        """)

        expected = {}
        for n in range(least, (most or 8) + 1):
            if n == skipped or n + offset < 2 or (n + offset > 4 and not tail):
                continue
            terms = Counter({("stem", min(n + offset, 4)): 1})
            terms["slope"] = max(0, n + offset - 4) * (tail == "tail linear")
            for i in range(1, n + 1):
                j, ends = 2 * n + 2 - i, {"first": i == 1, "last": i == n}
                terms["pair", i, j] = int(eval(pair, ends))
                terms["stack", i, j, i - 1, j + 1] = int(i > 1 and eval(stack, ends))
            if seed % 2:
                terms.update([("edge", 1, 2 * n + 1, 0), ("edge", n, n + 2, n + 1)])
                terms["pair", 2 * n + 1, 1] = int(n > 1)
            expected["." + "(" * n + "." + ")" * n] = +terms

        found = [(x, terms_of(steps, tail)) for x, steps in derivations(grammar, "S", 0, 18)]
        assert len(found) == len(expected), seed
        assert dict(found) == expected, seed


def terms_of(steps, tail):
    """The factors of a derivation, with lengths past 4 written as the tail has them."""
    terms = Counter()
    for rule, places in steps:
        assert rule.condition == 1
        assert (rule.transition is None) == ("<" in rule.head)
        assert not any(isinstance(item, Pair) and type(item) is not Pair for item in rule.items)
        for factor in rule.factors:
            if isinstance(factor, TableFactor):
                terms[factor.table, *(places[name] for name in factor.residues)] += 1
            elif isinstance(factor, LengthFactor):
                terms["stem", min(factor.indices[0], 4)] += 1
                terms["slope"] += max(0, factor.indices[0] - 4) * (tail == "tail linear")
            else:
                terms["slope"] += 1
    return +terms
