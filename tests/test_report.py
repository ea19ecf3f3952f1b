import pytest

from rnagc.dsl.reader import parse
from rnagc.dsl.report import report, why_not_generative, why_not_normalisable

TABLES = {
    "base": "table base[a]",
    "pair": "table pair[a b]",
    "next": "table next[a | c]",
    "bonus": "table bonus[| a b]",
}


def read(rules):
    used = [declaration for name, declaration in TABLES.items() if f"{name}[" in rules]
    return parse("\n".join(["architecture test", rules, *used, ""]), name="test.rnag")


@pytest.mark.parametrize(
    "rules",
    [
        "S -> a S | (a S b) S | empty",
        "S -> a S : base[a] | (a S b) S : pair[a b] bonus[| a b] | empty",
        "S -> (a S b) S : base[a] next[b | a] | empty",
        "c S -> a S : next[a | c] | (a S b) S : next[b | c] | empty",
        "S d -> S a : next[a | d] | S (a S b) | empty",
        "S -> H a S | empty\nc H d -> (a S b) : next[a | c] next[b | d]",
    ],
)
def test_grammars_that_can_generate(rules):
    assert why_not_generative(read(rules)) is None


@pytest.mark.parametrize(
    ("rules", "reason"),
    [
        ("S -> (a S b) : pair[a b] base[b] | empty", "b is emitted by both pair and base"),
        ("S -> x{1..} : base[x] base[x]", "x is emitted by both base and base"),
        ("c S -> a S : pair[a c] | empty", "pair emits c, which belongs to another rule"),
    ],
)
def test_a_residue_emitted_twice_prevents_normalising(rules, reason):
    assert why_not_normalisable(read(rules)) == f"test.rnag:2: {reason}"
    assert why_not_generative(read(rules)) == f"test.rnag:2: {reason}"


@pytest.mark.parametrize(
    ("rules", "reason"),
    [
        ("S -> (a S b) : next[a | b] next[b | a] | empty", "are each given the other"),
        (
            "S -> a S | H S | empty\nc H d -> (a S b) : next[a | c] next[b | d]",
            "are each given a residue of the other",
        ),
        (
            "S -> H a H\nH d e -> (a b) : next[a | e]\nc f H -> a : next[a | c]",
            "are each given a residue of the other",
        ),
    ],
)
def test_a_cycle_of_given_residues_prevents_generating(rules, reason):
    assert why_not_normalisable(read(rules)) is None
    assert why_not_generative(read(rules)).endswith(reason)


def test_a_report_says_when_only_size_limits_keep_structures_out():
    found = report(read("S -> a S | (a P b) S | empty\nP -> x{3..9} | x{0..} (a P b) S"))
    assert (found.verdict, found.witness, found.derivations) == ("unambiguous", None, ())
    assert found.describe().splitlines()[1:] == [
        "missing: (..........) (12 nt)",
        "  only limits on the sizes of loops keep structures out",
        "can be normalised locally: yes",
        "can generate sequences: yes",
    ]


def test_a_size_limit_does_not_hide_a_gap_in_the_rules():
    found = report(read("S -> a S | (a P b) S | empty\nP -> x{3..4} | x{0..} (a P b) y{0..}"))
    assert found.missing == "(.....)"
    assert not found.only_size_limits
    assert "  without limits on loop sizes: ((...)(...)) (12 nt)" in found.describe()
