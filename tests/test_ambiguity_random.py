"""The proof and its parts against enumeration, on random input."""

import itertools
from collections import Counter

import numpy as np
import pytest

from oracles.brute import structure_counts
from oracles.grammars import random_grammar
from rnagc.dsl.ambiguity import find_missing, prove
from rnagc.dsl.ambiguity.budget import Budget
from rnagc.dsl.ambiguity.linear import may_hold
from rnagc.dsl.arithmetic import Length, Operation, evaluate
from rnagc.dsl.reader import parse

LONGEST = 10
EVERY_STRUCTURE = structure_counts(
    parse("architecture all\nS -> a S | H S | empty\nH -> (a P b)\nP -> x{3..} | x{0..} H S\n")
)


def check(text):
    """Compare verdict, witness and missing structure with all derivations up to `LONGEST`."""
    grammar = parse(text)
    counts = structure_counts(grammar)
    found = prove(grammar, budget=40_000)
    twice = next((n for n in range(LONGEST + 1) if max(counts(n).values(), default=0) > 1), None)
    if found.verdict == "unproved" and twice is not None:
        assert twice >= found.depth, text
        found = prove(grammar)
    if found.verdict == "ambiguous":
        size = len(found.witness)
        assert twice == (size if size <= LONGEST else None), text
        assert size > 14 or counts(size)[found.witness] > 1, text
        assert len(found.parting) == 2, text
    else:
        assert twice is None, text

    gap = find_missing(grammar, budget=40_000)
    absent = (x for n in range(1, LONGEST + 1) for x in EVERY_STRUCTURE(n) if x not in counts(n))
    first = next(absent, None)
    if gap.structure is None:
        assert first is None or (gap.depth is not None and len(first) >= gap.depth), text
    elif len(gap.structure) <= LONGEST:
        assert len(first) == len(gap.structure), text
        assert gap.structure in EVERY_STRUCTURE(len(first)).keys() - counts(len(first)), text
    else:
        assert first is None, text
    return found.verdict


@pytest.mark.parametrize("seed", range(5))
def test_verdicts_agree_with_enumeration(seed):
    rng = np.random.default_rng(seed)
    verdicts = Counter(check(random_grammar(rng, scored=k % 20 == 0)) for k in range(100))
    assert verdicts["ambiguous"] >= 20
    assert verdicts["unambiguous"] >= 15
    assert verdicts["unproved"] <= 5


def random_number(rng, depth):
    if depth == 0:
        return [Length("x"), Length("y"), int(rng.integers(7))][rng.integers(3)]
    operator = str(rng.choice(["+", "-", "min", "max", "abs", "*"]))
    operands = [random_number(rng, rng.integers(depth)) for _ in range(2)]
    if operator == "*":
        operands[rng.integers(2)] = int(rng.integers(4))
    return Operation(operator, tuple(operands[: 1 if operator == "abs" else 2]))


def random_condition(rng, depth):
    if depth == 0:
        operator = str(rng.choice(["<", "<=", ">", ">=", "==", "!="]))
        return Operation(operator, (random_number(rng, 2), random_number(rng, 1)))
    operands = (random_condition(rng, depth - 1), random_condition(rng, 0))
    return Operation(str(rng.choice(["and", "and", "or"])), operands)


def test_a_condition_is_ruled_out_only_if_no_lengths_meet_it():
    rng = np.random.default_rng(0)
    outcomes = Counter()
    for _ in range(300):
        condition = random_condition(rng, rng.integers(3))
        points = itertools.product(range(2, 12), range(1, 9))
        holds = any(evaluate(condition, {"x": x, "y": y}) for x, y in points)
        outcomes[holds, may_hold(condition, {"x": (2, 11), "y": (1, 8)}, Budget(10**7))] += 1
    assert outcomes[True, False] == 0
    assert outcomes[False, False] > 10 * outcomes[False, True]
