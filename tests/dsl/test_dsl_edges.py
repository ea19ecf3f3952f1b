"""`N.first` and `N.last`, against the same scores spelled out without them."""

import numpy as np
import pytest
from pygments.token import Error

from oracles import brute
from oracles.grammars import random_grammar
from rnagc.dsl.grammar import edges_read
from rnagc.dsl.lexer import RnagLexer
from rnagc.dsl.reader import parse
from rnagc.dsl.report import why_not_generative, why_not_normalisable
from rnagc.runtime.parameters.scores import expand
from rnagc.runtime.parameters.values import zero_parameters

HEADER = "architecture t\npairs any\ntable u[| a b c]\n"


def edges(rules):
    return [x for rule in parse(HEADER + rules).alternatives() if (x := list(edges_read(rule)))]


@pytest.mark.parametrize(
    ("short", "spelled"),
    [
        (
            "S -> c H : u[| H.first H.last c]\nH -> a | (a H b) | a H",
            "S -> c a : u[| a a c] | c (a H b) : u[| a b c] | c a G\n"
            "H -> a | (a H b) | a H\n"
            "c e G -> b : u[| e b c] | (a H b) : u[| e b c] | a x{0..} b : u[| e b c]"
            " | x{1..} (a H b) : u[| e b c]",
        ),
        (
            "S -> (a H b){1..3} : u[| H.first H.last a]\nH -> a x{0..} b",
            "S -> (a e x{0..} f b){1..3} : u[| e f a]",
        ),
        (
            "S -> H (a b){1..3} : u[| H.last a b] if first\nH -> x{1..}",
            "S -> x{0..} e (a b){1..3} : u[| e a b] if first",
        ),
    ],
)
def test_edges_score_as_the_residues_themselves(short, spelled):
    def weights(rules):
        grammar = parse(HEADER + rules)
        zero = zero_parameters(grammar)
        table = np.random.default_rng(0).normal(size=(4, 4, 4))
        scores = expand(grammar, zero._replace(values={**zero.values, "u": table}))
        return sorted(x[:2] for x in brute.derivations(grammar, scores, "GAUCCGAU"))

    assert len(weights(short)) >= 3
    assert weights(short) == weights(spelled)


def test_a_name_means_the_instance_that_stands_there():
    instances = "\nM<n: 1..2> -> x{n}"
    assert edges("S -> a M<2> : u[| M.first M.last a]" + instances) == [["M<2>.first", "M<2>.last"]]
    both = "S -> M<1> a M<2> : u[| M<1>.last M<1 + 1>.first a]"
    assert edges(both + instances) == [["M<1>.last", "M<2>.first"]]


def test_an_edge_is_neither_half_of_a_pair_nor_past_an_end():
    paired = "c S -> (a H b) : u[| a b c]"
    assert parse(f"{HEADER}{paired}\nH -> a").tables["u"].paired == ((0, 1),)
    table = parse(f"{HEADER}{paired} | H : u[| H.first H.last c]\nH -> a").tables["u"]
    assert (table.paired, table.ends) == ((), (2,))


def test_an_edge_prevents_generating_but_not_normalising():
    grammar = parse("architecture t\ntable u[a | b]\nS -> a S : u[a | S.first] | a")
    assert why_not_normalisable(grammar) is None
    assert why_not_generative(grammar).endswith(":3: S.first is given before it is emitted")


def test_the_lexer_knows_edges():
    tokens = list(RnagLexer().get_tokens("S -> M<1> : u[| M<1>.first M.last]"))
    assert {".first", ".last"} <= {text for _, text in tokens}
    assert Error not in {token for token, _ in tokens}


def test_the_kernels_seeds_draw_edges():
    texts = [random_grammar(np.random.default_rng(seed)) for seed in range(6)]
    assert any(".first" in text for text in texts)
    assert any(".last" in text for text in texts)
