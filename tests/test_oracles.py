"""The oracles against each other, and against counts that are known in closed form."""

import math
import re

import numpy as np
import pytest

from oracles import brute, reference
from oracles.grammars import random_grammar, random_parameters, random_sequence
from rnagc.dsl.reader import parse
from rnagc.runtime.parameters.scores import expand
from rnagc.runtime.parameters.values import zero_parameters


def test_nussinov_with_any_pairs_counts_motzkin_paths():
    grammar = parse("architecture n\npairs any\nS -> S a | S (a S b) | empty\n")
    scores = expand(grammar, zero_parameters(grammar))
    for n, motzkin in enumerate([1, 1, 2, 4, 9, 21, 51, 127, 323]):
        assert len(brute.derivations(grammar, scores, "N" * n)) == motzkin
        found = reference.evaluate(grammar, scores, "N" * n)
        assert found.log_partition == pytest.approx(math.log(motzkin))


@pytest.mark.parametrize("seed", range(15))
def test_the_dynamic_program_equals_enumeration(seed):
    rng = np.random.default_rng(seed)
    grammar = parse(random_grammar(rng))
    scores = expand(grammar, random_parameters(grammar, rng))
    sequence = random_sequence(rng, 8)
    expected = brute.summary(grammar, scores, sequence)
    found = reference.evaluate(grammar, scores, sequence)
    assert found[:2] == pytest.approx(expected[:2])
    assert found.pair_probabilities == pytest.approx(expected.pair_probabilities)

    pair_bonus, unpaired_bonus = rng.normal(size=(8, 8)), rng.normal(size=8)
    weights = [
        weight
        + sum(pair_bonus[i, j] if j - i < 5 else -np.inf for i, j in brute.pairs_of(structure))
        + sum(unpaired_bonus[k] for k, mark in enumerate(structure) if mark == ".")
        for structure, weight, _ in brute.derivations(grammar, scores, sequence)
    ]
    found = reference.evaluate(grammar, scores, sequence, pair_bonus, unpaired_bonus, max_span=5)
    assert found.log_partition == pytest.approx(np.logaddexp.reduce([-np.inf, *weights]))


def test_random_grammars_cover_the_language():
    """A feature that the reader always refused would otherwise drop out unnoticed."""
    rng = np.random.default_rng(0)
    features = [
        *("where", " if ", "@tied", "tail log", "tail linear", "tail flat", r"abs\(", r"b\)\{"),
        *(r"\(p F q\) ->", r"r \(p F q\) s ->", "r p . q s ->", r"\np . ->", r"\d, \d"),
        *(r"\(a \(b", r"\) \(", r"\[\| ", r"\[x\]", r"len\([SAB]\)", "pairs any", "canonical"),
    ]
    for _ in range(200):
        text = random_grammar(rng)
        if not (features := [feature for feature in features if not re.search(feature, text)]):
            break
    assert features == []
