import pytest

from rnagc.dsl.reader import parse
from rnagc.runtime.parameters.census import free_parameters

G6 = """architecture g6
table base[a]
table pair[a b]
S -> L S | L
L -> (a F b) : pair[a b] | a : base[a]
F -> (a F b) : pair[a b] | L S
"""

BASIC = """architecture basic
table single[a]
table in_hairpin[a]
table in_bulge[a]
table in_interior[a]
table opening[a b]
table lone[a b]
table middle[a b]
table closing[a b]
length hairpin 3..30 tail linear
length bulge 1..30
length interior 1..30, 1..30
S -> a S : single[a] | F0 S | empty
F0 -> (a F5 b) : opening[a b] | (a P b) : lone[a b]
F5 -> (a F5 b) : middle[a b] | (a P b) : closing[a b]
P -> x{3..} : hairpin[len(x)] in_hairpin[x]
   | x{1..30} F0 : bulge[len(x)] in_bulge[x] @bulge
   | F0 x{1..30} : bulge[len(x)] in_bulge[x] @bulge
   | x{1..} F0 y{1..} where len(x) + len(y) <= 30
       : interior[len(x), len(y)] in_interior[x] in_interior[y]
   | M1 M
M -> M1 M | R
M1 -> a M1 : single[a] | F0
R -> R a : single[a] | M1
"""


@pytest.mark.parametrize(
    ("text", "pairs", "expected"),
    [(G6, "canonical", 11), (G6, "any", 21), (BASIC, "canonical", 532), (BASIC, "any", 572)],
    ids=["g6-6", "g6-16", "basic-6", "basic-16"],
)
def test_totals_equal_table_1_of_rivas_2013(text, pairs, expected):
    assert free_parameters(parse(text, pairs=pairs)).total.probabilistic == expected


def test_every_tie_lowers_the_count(ties, drawn):
    census = free_parameters(ties)
    assert census.tables["stack"] == (21 - 6, 21)
    assert census.tables["terminal"] == (0, 1)
    assert census.tables["inner"] == (6 * 14, 6 * 15)
    assert census.tables["cold"] == (0, 0)
    assert census.tables["bulge"] == (2, 3)
    assert census.tables["joint"] == (5, 6)  # The rule reads 7 entries, of which two are tied.
    assert census.tables["triloop"] == (1, 1)
    assert free_parameters(ties, drawn(ties)).tables["triloop"] == (2, 2)
    assert "mixed" not in census.tables
    assert census.transitions == {"S": (2, 3), "Helix": (0, 1), "P": (4, 5)}
    assert set(census.slopes) == {"hairpin.tail", "gap.tail"}


def test_transitions_shared_across_nonterminals_sum_to_one_once():
    text = "architecture t\nS -> a T @go | empty @stop\nT -> (a S b) S @go | empty @stop\n"
    assert free_parameters(parse(text)).total == (1, 2)
