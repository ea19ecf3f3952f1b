"""What each construct of the language becomes."""

import math

import pytest

from oracles.brute import structure_counts
from rnagc.dsl.arithmetic import Length, Operation
from rnagc.dsl.grammar import Call, LengthFactor, Pair, Reference, Residue, Run, TableFactor
from rnagc.dsl.reader import GrammarError, parse, read_grammar
from rnagc.dsl.sizes import yield_sizes
from rnagc.dsl.source import load_source, text_source


def read(body):
    return parse(f"architecture t\n{body}")


def test_rules_and_transitions():
    grammar = read("""
        table pair[a b]
        S -> L S @more | L
        L -> (a F b) : pair[a b]
           | a
        (c F d) -> L S @more
        F -> empty
    """)
    assert grammar.rules["L"][0].items == (Pair("a", (Call("F"),), "b"),)
    assert grammar.rules["L"][0].factors == (TableFactor("pair", ("a", "b")),)
    assert grammar.rules["L"][1].items == (Residue("a"),)
    assert grammar.rules["L"][1].position == ("<string>", 6, 14)
    assert [rule.enclosing for rule in grammar.rules["F"]] == [(("c", "d"),), ()]
    assert list(grammar.tables) == ["pair", "@more", "S.2", "L.1", "L.2", "F.2"]
    assert yield_sizes(grammar) == {"S": (1, None), "L": (1, None), "F": (0, None)}


@pytest.mark.parametrize(
    ("head", "enclosing"),
    [
        ("e c F d f", ()),
        ("e (c F d) f", (("c", "d"),)),
        ("(e c F d f)", (("e", "f"),)),
        ("(e (c F d) f)", (("c", "d"), ("e", "f"))),
    ],
)
def test_deep_contexts(head, enclosing):
    rule = read(f"S -> (a G b)\nG -> (a F b)\n{head} -> x{{3}}").rules["F"][0]
    assert (rule.before, rule.after, rule.enclosing) == (("c", "e"), ("d", "f"), enclosing)


def test_shared_cases(shared):
    for path in (shared / "cases").glob("*.rnag"):
        assert read_grammar(load_source(path), allow_empty_cycles=True).name == path.stem


def test_empty_cycles_are_for_the_checker_alone():
    source = text_source("architecture t\nS -> S S | a | empty")
    assert len(read_grammar(source, allow_empty_cycles=True).rules["S"]) == 3
    with pytest.raises(GrammarError, match="empty-cycle"):
        read_grammar(source)


@pytest.mark.parametrize(
    "limit",
    [
        "where len(x) + len(y) <= 30",
        ": loop[len(x) + len(y)]",
        ": both[len(x), len(y)] half[len(x)] if len(x) == len(y)",
        "where len(x) + len(y) <= 30 : loop[len(y) + len(x)]",
    ],
)
def test_bounds_come_from_conditions_and_tables(limit):
    rule = read(f"""
        length loop 2..30
        length half 1..15
        length both[m, n] 1..40, 1..40 = loop[m + n]
        S -> x{{1..}} (a b) y{{1..}} {limit}
    """).rules["S"][0]
    assert (rule.items[0], rule.items[2]) == (Run("x", 1, 29), Run("y", 1, 29))
    assert rule.condition == Operation("<=", (Operation("+", (Length("x"), Length("y"))), 30))


def test_the_length_of_a_nonterminal():
    rule = read("length u 2..9 tail log\nS -> (a L b) : u[len(L)]\nL -> a L | a").rules["S"][0]
    assert rule.factors == (LengthFactor("u", (Length("L"),)),)
    assert rule.condition == Operation(">=", (Length("L"), 2))


def test_paired_and_ends_pass_through_definitions():
    tables = read("""
        table both[a b | c d] = left[a | c d] + right[b | c d]
        table left[a | c d] = full[a _ | c d]
        table right[b | c d]
        table full[a b | c d]
        table mixed[a b]
        table turned[a b | c d] @tie turned[d c | b a]
        table forgotten[a b c] = right[a | b c]
        S -> H a
        c H d -> (a P b) : both[c d | a b] mixed[a b] mixed[b d] turned[c d | a b]
        (c P d) -> x{3..}
    """).tables
    found = {name: (table.paired, table.ends) for name, table in tables.items()}
    assert found["both"] == found["full"] == (((2, 3),), (0,))
    assert found["left"] == (((1, 2),), (0,))
    assert found["right"] == (((1, 2),), ())
    assert found["mixed"] == ((), ())
    assert found["turned"] == ((), (0, 3))
    order = list(tables)
    assert order.index("full") < order.index("left") < order.index("both")


def test_ties_and_definitions():
    grammar = read("""
        const LAST = 4
        table one @fix = -1.5
        table u[| a b] @same AU RT  @fix $* C* = never  @frozen
        table v[a b] sparse {GA, uu} = bayes(u[| b a] - 0.5 * size[LAST] + one)
        length size 1..LAST cumulative tail flat @same 2..3 LAST @fix 1 = 0
        length joint 1..3, 1..3 @symmetric @fix 1, 2..3 = 2
        c S -> a : u[| c a] v[a a] joint[1, 1]
    """)
    u, v, size = grammar.tables["u"], grammar.tables["v"], grammar.lengths["size"]
    assert grammar.tables["one"].ties.fixed == (((), -1.5),)
    assert (u.emitted, u.ties.frozen, u.ties.classes) == (0, True, (((0, 3), (2, 3)),))
    assert dict(u.ties.fixed) == {(a, b): -math.inf for a in (4, 1) for b in range(4)}
    assert (v.sparse, v.listed, v.definition.bayes) == (True, ((2, 0), (3, 3)), True)
    assert v.definition.summands[:2] == (Reference("u", ("b", "a")), Reference("size", (4,), -0.5))
    assert (size.cumulative, size.tail, size.ties.classes) == (True, "flat", (((2,), (3,), (4,)),))
    assert grammar.lengths["joint"].ties[::2] == (((1, 0),), (((1, 2), 2), ((1, 3), 2)))


def test_only_reachable_instances_are_made():
    grammar = read("""
        table u[a]
        S -> M<left, 2>
        M<side: left, right; k: 1..9> -> a M<right, k + 1> where k < 3 : u[a] if side == left
                                       | empty @stop
        M<right, k> -> x{k}
    """)
    assert {name: [x.transition for x in rules] for name, rules in grammar.rules.items()} == {
        "S": ["S.1"],
        "M<left,2>": ["M<left,2>.1", "@stop"],
        "M<right,3>": ["@stop", "M<right,3>.3"],
    }
    assert grammar.rules["M<left,2>"][0].factors == (TableFactor("u", ("a",)),)
    assert grammar.rules["M<right,3>"][1].items == (Run("x", 3, 3),)


def test_stems_written_alike_share_a_chain():
    grammar = read("""
        table pair[a b]
        S -> (a P b){1..} : pair[a b] | c (a P b){1..} : pair[a b]
        P -> x{3..}
    """)
    assert list(grammar.rules) == ["S", "S.1.a<1>", "P"]


@pytest.mark.parametrize(
    ("repeated", "distinct"),
    [
        ("S -> a a a | (a S a) (a S a)", "S -> a b c | (a S b) (c S d)"),
        ("S -> x{1..2} (a S b) x{0..} | a", "S -> x{1..2} (a S b) y{0..} | a"),
        ("a S b -> (a S b){1..2} (a S b){2} | a", "S -> (a S b){1..2} (c S d){2} | a"),
        (
            "S -> a (a S b){1..3} where len(b) != 2 | a",
            "S -> c (a S b){1..3} where len(b) != 2 | a",
        ),
    ],
)
def test_a_name_that_nothing_reads_may_repeat(repeated, distinct):
    found, expected = (structure_counts(read(text)) for text in (repeated, distinct))
    assert [found(n) for n in range(13)] == [expected(n) for n in range(13)]
