"""Verdicts on grammars whose answers are known."""

from pathlib import Path

import pytest

import rnagc.models
from oracles.brute import structure_counts
from rnagc.dsl.ambiguity import AmbiguityError, find_missing, missing, prove, require_unambiguous
from rnagc.dsl.reader import read_grammar
from rnagc.dsl.source import load_source, text_source

BUILT_IN = sorted(Path(rnagc.models.__file__).parent.glob("*.rnag"))

# G1 to G8 are those of Dowell and Eddy (2004), BMC Bioinformatics 5:71. G2, G7 and G8 add
# nonterminals that stand directly inside a pair, for stacking.
G1 = "S -> (a S b) | a S | S a | S S | empty"
G2 = "S -> (a P b) | a S | S a | S S | empty\nP -> (a P b) | S"
G3 = "S -> (a S b) | a L | R a | L S\nL -> (a S b) | a L\nR -> R a | empty"
G4 = "S -> a S | T | empty\nT -> T a | (a S b) | T (a S b)"
G5 = "S -> a S | (a S b) S | empty"
G6 = "S -> L S | L\nL -> (a F b) | a\nF -> (a F b) | L S"
G7 = """S -> (a P b) | a L | R a | L S
L -> (a P b) | a L
R -> R a | empty
P -> (a P b) | (a N b)
N -> a L | R a | L S"""
G8 = """S -> a S | T | empty
T -> T a | (a P b) | T (a P b)
P -> (a P b) | (a N b)
N -> a S | T a | T (a P b)"""
NUSSINOV = "S -> S a | S (a S b) | empty"
EXTERIOR = "S -> a S | H S | empty\nH -> (a H b) | (a P b)\n"
MULTILOOP = "\nM -> M1 M | R\nM1 -> a M1 | H\nR -> R a | M1"
BULGES = "P -> x{3..} | x{1..30} H | H x{1..30} | M1 M"
INTERIOR = "x{1..} H y{1..}"
BASIC = f"{EXTERIOR}{BULGES} | {INTERIOR} where len(x) + len(y) <= 30{MULTILOOP}"


def read(rules):
    source = text_source(f"architecture test\n{rules}\n", "test.rnag", {})
    return read_grammar(source, allow_empty_cycles=True)


def with_interior_loops(*alternatives):
    return read(" | ".join([EXTERIOR + BULGES, *alternatives]) + MULTILOOP)


@pytest.mark.parametrize("rules", [G3, G4, G5, G6, G7, G8, NUSSINOV, BASIC])
def test_published_unambiguous_grammars(rules):
    assert prove(read(rules)).verdict == "unambiguous"


@pytest.mark.parametrize("rules", [G1, G2])
def test_an_empty_cycle_is_ambiguous(rules):
    found = prove(read(rules))
    assert (found.verdict, found.witness) == ("ambiguous", "")
    assert "the empty structure has two derivations" in found.describe()


def test_a_cycle_of_unit_rules_is_ambiguous():
    assert prove(read("S -> (a T b)\nT -> U | a\nU -> T")).witness == "(.)"


@pytest.mark.parametrize(
    ("name", "verdict", "witness", "gap"),
    [
        ("centre_recursion", "unproved", None, "((...)(...))"),
        ("g1", "ambiguous", "", None),
        ("g4", "unambiguous", None, None),
        ("late_witness", "ambiguous", "((...)(...)(...).)", f"(.(...){'.' * 16})"),
        ("misprint", "unambiguous", None, "((...)(...)(...)(...))"),
    ],
)
def test_shared_cases(shared, name, verdict, witness, gap):
    grammar = read_grammar(load_source(shared / "cases" / f"{name}.rnag"), allow_empty_cycles=True)
    found = prove(grammar, budget=300_000)
    assert (found.verdict, found.witness) == (verdict, witness)
    assert missing(grammar) == gap


@pytest.mark.parametrize("path", BUILT_IN, ids=lambda path: path.stem)
def test_built_in_architectures_are_unambiguous(path):
    assert prove(read_grammar(load_source(path, search=(path.parent,)))).verdict == "unambiguous"


def test_the_misprinted_basic_grammar_lacks_four_way_multiloops():
    grammar = read(BASIC.replace("M -> M1 M | R", "M -> M1 R | R"))
    assert prove(grammar).verdict == "unambiguous"
    assert missing(grammar) == "((...)(...)(...)(...))"


def test_viennarnag_with_2x2_loops_left_in_the_general_rule():
    text = "architecture faulty extends viennarnag\nP +-> a x{1..1} Interior y{1..1} b\n"
    assert prove(read_grammar(text_source(text))).witness == "(..(...)..)"


SMALL_LOOPS = ["c H d", "c H d e", "c d H e", "c d H e f"]


@pytest.mark.parametrize(
    ("alternatives", "witness"),
    [
        ([*SMALL_LOOPS, f"{INTERIOR} where max(len(x), len(y)) >= 3"], None),
        ([*SMALL_LOOPS, f"{INTERIOR} where len(x) + len(y) >= 4"], "(..(...)..)"),
        ([*SMALL_LOOPS, f"{INTERIOR} where len(x) + len(y) >= 5"], None),
        (["c H d", f"{INTERIOR} where min(len(x), len(y)) >= 2"], None),
        (["c H d", f"{INTERIOR} where len(x) != len(y)"], None),
        ([f"{INTERIOR} where len(x) == len(y)", f"{INTERIOR} where len(x) != len(y)"], None),
        ([f"{INTERIOR} where len(x) < len(y)", f"{INTERIOR} where len(y) < len(x)"], None),
        (
            [f"{INTERIOR} where len(x) == 2 * len(y)", f"{INTERIOR} where len(x) == len(y) + 9"],
            f"({'.' * 18}(...){'.' * 9})",
        ),
        (
            [f"{INTERIOR} where len(x) + len(y) <= 30", f"{INTERIOR} where len(x) >= 29"],
            f"({'.' * 29}(...).)",
        ),
        (["x{31..} H"], None),
        (["x{30..} H"], f"({'.' * 30}(...))"),
        (["c x{30..} H"], None),
    ],
)
def test_conditions_and_bounds_are_honoured(alternatives, witness):
    found = prove(with_interior_loops(*alternatives))
    assert (found.verdict, found.witness) == ("ambiguous" if witness else "unambiguous", witness)


def test_the_range_of_a_length_table_bounds_a_run():
    rules = "length size 0..5{}\nS -> x{{0..}} : size[len(x)] | x{{6..}}"
    assert prove(read(rules.format(""))).verdict == "unambiguous"
    assert prove(read(rules.format(" tail flat"))).witness == "......"


def test_a_condition_on_a_nonterminal_is_checked_against_the_witness():
    assert prove(read("S -> T where len(T) > 4 | x{0..5}\nT -> a T | empty")).witness == "....."
    exclusive = read("S -> T where len(T) > 4 | x{0..4}\nT -> a T | empty")
    found = prove(exclusive, budget=50_000)
    assert found.verdict == "unproved"
    assert found.depth > 5


def test_centre_recursion_is_unproved_unless_there_is_a_witness():
    rules = "S -> a S b | (a b)"
    shallow, deep = (prove(read(rules), budget=steps) for steps in (10_000, 100_000))
    assert (shallow.verdict, deep.verdict) == ("unproved", "unproved")
    assert 10 < shallow.depth < deep.depth
    require_unambiguous(read(rules))
    witness = prove(read("S -> I | x{12..} (a b) y{9..}\nI -> a I b | (a b)")).witness
    assert witness == "." * 12 + "()" + "." * 12


def test_left_recursion_behind_an_empty_nonterminal():
    grammar = read("S -> N S a | (a b)\nN -> empty | (a b)")
    assert prove(grammar).witness == "()().."
    assert structure_counts(grammar)(6)["()().."] == 2


def test_a_huge_bound_exhausts_the_budget_and_no_more():
    grammar = read("S -> x{0..900} | a x{900..}")
    assert prove(grammar, budget=2_000).verdict == "unproved"
    assert prove(grammar).verdict == "unambiguous"


def test_an_ambiguous_grammar_is_refused_with_both_rules():
    rules = "S -> (a P b)\nP -> x{3..}\n   | c d e"
    with pytest.raises(AmbiguityError) as refusal:
        require_unambiguous(read(rules))
    assert str(refusal.value).splitlines()[:3] == [
        "test is ambiguous: (...) (5 nt) has two derivations",
        "  test.rnag:3:6: one uses P -> x{3..} on 2..4 with x = ...",
        "  test.rnag:4:6: the other P -> c d e on 2..4",
    ]
    require_unambiguous(read(f"ambiguous\n{rules}"))


def test_derivations_can_part_within_one_alternative():
    first, second = prove(read("S -> x{0..} y{0..}")).parting
    assert first.position == second.position
    assert {first.parts, second.parts} == {(("x", ""), ("y", ".")), (("x", "."), ("y", ""))}


@pytest.mark.parametrize("rules", [G4, G5, G6, NUSSINOV])
def test_complete_grammars_miss_nothing(rules):
    assert find_missing(read(rules)) == (None, None)


def test_a_size_limit_is_told_from_a_gap_in_the_rules():
    assert missing(read(BASIC)) == f"((...){'.' * 31})"
    assert find_missing(read(BASIC), size_limits=False) == (None, None)
    assert find_missing(read(G8), size_limits=False).structure == "(...)"


def test_a_sum_of_length_tables_has_only_the_lengths_of_its_summands():
    tables = "length loop 0..6\nlength both[m, n] 0..9, 0..9 = loop[m + n]\n"
    rules = "S -> x{0..} (a b) y{0..} : both[len(x), len(y)] | x{%d..} (a b) c"
    assert prove(read(tables + rules % 6)).verdict == "unambiguous"
    assert prove(read(tables + rules % 5)).witness == ".....()."
