"""A damaged file gives a diagnostic or a sound grammar. `RNAGC_FUZZ=10000` runs more of them."""

import os
import random
import re

import pytest

from rnagc.dsl import limits
from rnagc.dsl.arithmetic import measured
from rnagc.dsl.grammar import Call, LengthFactor, Pair, TableFactor, walk
from rnagc.dsl.reader import GrammarError, parse
from rnagc.dsl.sizes import yield_sizes
from rnagc.dsl.source import BUILT_IN

EVERYTHING = """architecture everything
pairs any
const N = 2 * 3
table one @fix = 0.5
table u[a b | c d] @tie u[d c | b a] @same AUAU GCGC @fix $*** = never
table v[a | c d] = bayes(u[a _ | c d] - 0.5 * one)
table w[a b] sparse {GA, UU} = v[a | A U] + s[2]
length s 1..N cumulative tail linear @same 2..4 @fix 1 = 0
length j 1..4, 1..4 @symmetric @frozen
length k[m, n] 1..4, 1..4 = j[m, n] + s[abs(m - n) + 1]
S -> a S @skip | H S | empty
c H d -> (a P b){1..} : u[a b | c d] if first u[a b | a' b'] if not last s[len(a)]
(c P d) -> a b : w[a b] v[a | c d] | M<left, 1> where len(M) < 20
   | a M<left, 2> : v[a | M.first M<left, 2>.last] | (a H b){2} : u[a b | H.first H.last]
   | x{1..} H y{..N} where len(x) != 2 : k[len(x), len(y)] s[len(x)] if len(x) == len(y)
M<side: left, right; n: 1..3> -> H M<right, n + 1> where n < 3 | H where side == right
"""
SPARE = ["0", "-1", "99999", "9" * 70, "é", "\0", "\f", '"', "'", "$", "_", "\n", "\r", "empty"]


def damage(text, rng):
    tokens = re.findall(r"\w+|\+?->|\.\.|\s+|.", re.sub(r"#.*", "", text))
    for _ in range(rng.choice((1, 1, 1, 2, 4))):
        at, other = rng.randrange(len(tokens)), rng.choice(tokens)
        match rng.randrange(7):
            case 0:
                tokens[at] = ""
            case 1:
                tokens.insert(at, rng.choice([other, rng.choice(SPARE)]))
            case 2:
                tokens[at] = rng.choice(SPARE)
            case 3:
                tokens[at : at + rng.randrange(20)] *= rng.choice((0, 2))
                tokens.append("\n")
            case _:  # A word for one of its own sort often still parses, and so goes deeper.
                sort = rng.choice((str.isdigit, str.islower, str.isupper))
                if places := [place for place, token in enumerate(tokens) if sort(token)]:
                    tokens[rng.choice(places)] = tokens[rng.choice(places)]
    return "".join(tokens)


def assert_sound(grammar):
    sizes = yield_sizes(grammar)
    assert set(sizes) == set(grammar.rules)
    for rule in grammar.alternatives():
        items = list(walk(rule.items))
        names = {x for i in items for x in ((i.left, i.right) if isinstance(i, Pair) else [i.name])}
        assert all(item.name in grammar.rules for item in items if isinstance(item, Call))
        assert rule.transition is None or rule.transition in grammar.tables
        assert measured(rule.condition) <= names
        once = [x for x in items if isinstance(x, Call) and items.count(x) == 1]
        edges = {edge for call in once if sizes[call.name][0] for edge in call.edges}
        for factor in rule.factors:
            if isinstance(factor, TableFactor):
                assert len(factor.residues) == len(grammar.tables[factor.table].slots)
                assert set(factor.residues) <= {*names, *edges, *rule.before, *rule.after}
                assert not edges & set(factor.residues[: grammar.tables[factor.table].emitted])
            elif isinstance(factor, LengthFactor):
                assert len(factor.indices) == len(grammar.lengths[factor.table].axes)
                assert all(measured(x) <= names for x in (*factor.indices, factor.guard))


def test_damaged_files():
    originals = [path.read_text(encoding="utf-8") for path in sorted(BUILT_IN.glob("*.rnag"))]
    count = int(os.environ.get("RNAGC_FUZZ", 300))
    assert_sound(parse(EVERYTHING))
    read = 0
    for seed in range(count):
        rng = random.Random(seed)
        text = damage(EVERYTHING if seed % 3 else rng.choice(originals), rng)
        try:
            assert_sound(parse(text))
            read += 1
        except GrammarError as error:
            assert re.match(r"[^\n]+:\d+:\d+: error: ", str(error)), text
        except Exception as error:
            error.add_note(f"seed {seed}:\n{text}")
            raise
    print(f"{read} of {count} damaged files were read")
    assert 0 < read < count


@pytest.mark.parametrize(
    "body",
    [
        "S -> a\n#" + "x" * limits.FILE_SIZE,
        "S -> " + "(a " * 500 + "b) " * 500,
        "S -> " + "a | " * 40_000 + "a",
        "S -> M<0>\nM<k: 0..9999> -> a M<k + 1> where k >= 0" + " " * 5000 + "and k < 9999",
        "const N = " + " + ".join(["1"] * 1000) + "\nS -> a",
        "const N = " + "9" * 5000 + "\nS -> a",
        "S -> " + " ".join(f"a{i}" for i in range(100)),
        "S -> M<0>\nM<k: 0..999999> -> a M<k + 1> | a",
        "S -> M<0, 0>\nM<i: 0..999; j: 0..999> -> a M<i + 1, j> | a M<i, j + 1>",
        "table u[a b c d e f g h i j] @fix ********** = 0\nS -> a",
        "length u 0..10000, 0..10000\nS -> a",
        "length u0 0..99\nS -> a\n"
        + "".join(f"length u{i + 1} 0..99 = u{i}[n + 1] + u{i}[2 * n]\n" for i in range(99)),
    ],
    ids=lambda body: body[:20],
)
def test_input_past_a_limit_is_refused(body):
    with pytest.raises(GrammarError) as caught:
        parse(f"architecture t\n{body}")
    assert "limit" in {found.kind for found in caught.value.diagnostics}


def test_input_at_the_limits_is_read():
    nested = "(" * limits.NESTING + "1" + ")" * limits.NESTING
    assert (
        parse(f"architecture t\nconst N = {nested}\nS -> x{{N}}").rules["S"][0].items[0].most == 1
    )
    depth = limits.ALTERNATIVES - 2
    chain = f"S -> M<1>\nM<k: 1..{depth}> -> a M<k + 1> where k < {depth} | a where k == {depth}"
    assert yield_sizes(parse(f"architecture t\n{chain}"))["S"] == (depth, depth)
