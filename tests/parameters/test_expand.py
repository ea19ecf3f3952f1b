import itertools
import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from oracles.grammars import random_grammar, random_parameters
from rnagc.dsl.grammar import CANONICAL_PAIRS
from rnagc.dsl.reader import parse
from rnagc.runtime.parameters.layout import Layout, gradient
from rnagc.runtime.parameters.scores import Counts, expand
from rnagc.runtime.parameters.values import ParameterError, zero_parameters

A, C, G, U, N, END = range(6)
POLICIES = ["mean", "worst", "zero"]


def allowed(grammar, a, b):
    return N not in (a, b) and (grammar.pairs == "any" or "ACGU"[a] + "ACGU"[b] in CANONICAL_PAIRS)


def entry_by_hand(grammar, name, parameters, entry):
    """One score of a table with values of its own, from every entry that it could stand for."""
    pairs = grammar.tables[name].paired if grammar.pairs == "canonical" else ()
    vague = {slot for slot, letter in enumerate(entry) if letter == N}
    vague |= {s for i, j in pairs if not allowed(grammar, entry[i], entry[j]) for s in (i, j)}
    if vague and parameters.unknown == "zero":
        return 0.0
    options = [range(4) if slot in vague else [min(x, 4)] for slot, x in enumerate(entry)]
    weights = [
        parameters.values[name][e]
        for e in itertools.product(*options)
        if all(allowed(grammar, e[i], e[j]) for i, j in pairs)
    ]
    finite = [w for w in weights if w > -math.inf] or [-math.inf]
    return min(finite) if parameters.unknown == "worst" else sum(finite) / len(finite)


@pytest.mark.parametrize("unknown", POLICIES)
def test_unknown_residues_and_pairs_follow_the_policy(tied, drawn, unknown):
    parameters = drawn(tied, unknown=unknown)
    scores = expand(tied, parameters)
    assert scores.tables["dangle"].shape == (6, 5, 5)
    for name in ["base", "pair", "stack", "terminal", "dangle", "inner", "bonus"]:
        table = scores.tables[name]
        expected = [entry_by_hand(tied, name, parameters, e) for e in np.ndindex(table.shape)]
        assert_allclose(table.ravel(), expected, atol=1e-14, err_msg=name)


def test_ties_hold_even_if_the_values_break_them(tied):
    scores = expand(tied, random_parameters(tied, np.random.default_rng(1)))
    stack, terminal = scores.tables["stack"], scores.tables["terminal"]
    assert_allclose(stack, stack.transpose(3, 2, 1, 0), atol=1e-14)
    assert terminal[A, U] == terminal[U, A] == terminal[G, U] == terminal[U, G] != 0
    assert terminal[C, G] == terminal[G, C] == 0
    assert not scores.tables["dangle"][END].any()
    assert (scores.tables["inner"][A, A] == -np.inf).all()
    assert_allclose(scores.length("joint"), scores.length("joint").T)


def test_definitions(tied, drawn):
    parameters = drawn(tied)
    scores = expand(tied, parameters)
    t, hairpin = scores.tables, scores.length("hairpin", 13)
    inner, pair = t["inner"], t["pair"]
    pairs = [(a, b) for a in range(4) for b in range(4) if allowed(tied, a, b)]
    assert_allclose(np.exp(t["left"]), np.exp(inner[:, :4]).sum(axis=1))
    for a in range(4):
        assert np.exp(t["half"][a]) == pytest.approx(
            sum(np.exp(pair[p]) for p in pairs if p[0] == a)
        )
    joint = np.array([np.exp(inner[C, G, b, a] + pair[a, b]) for a, b in pairs])
    assert_allclose([np.exp(t["first"][a, b, G, C]) for a, b in pairs], joint / joint.sum())
    assert (t["first"][:, :, A, A] == -np.inf).all()
    constant = pair[G, C] + hairpin[12] + t["bonus"]
    assert_allclose(t["mixed"], inner - 0.5 * t["base"][:, None, None, None] + constant)

    triloop = inner[:, None] + t["base"][:, None, None, None] + hairpin[3]
    for entry in [(G, A, A, G, C), (C, C, C, A, U)]:
        triloop[entry] = parameters.values["triloop"][entry]
    assert_allclose(t["triloop"], triloop)
    assert all((table < np.inf).all() for table in t.values())


def test_lengths(ties, drawn):
    parameters = drawn(ties)
    v, scores = parameters.values, expand(ties, parameters)
    hairpin, bulge, gap = (scores.length(name, 20) for name in ["hairpin", "bulge", "gap"])
    assert list(hairpin[:9]) == [-np.inf] * 3 + list(v["hairpin"][3:])
    assert hairpin[16] == pytest.approx(hairpin[8] + v["hairpin.tail"] * math.log(2))
    assert list(scores.length("hairpin", 5)) == list(hairpin[:5])
    assert gap[10] == pytest.approx(v["gap"][3] + 7 * scores.slope("gap"))
    assert bulge[1] == 0
    assert bulge[19] == pytest.approx(v["bulge"][2] + v["bulge"][3] + 2 * v["bulge"][4])
    both = scores.length("both")
    assert both.shape == (5, 5)
    for m, n in itertools.product(range(5), repeat=2):
        assert both[m, n] == pytest.approx(
            gap[m + n] + bulge[abs(m - n)] + v["joint"][m, n] if m and n else -np.inf
        )


def random_counts(scores, rng):
    return Counts(
        {name: rng.random(table.shape) for name, table in scores.tables.items()},
        {
            name: rng.random(scores.length(name, rng.integers(1, 25)).shape)
            for name in scores.lengths
        },
        {name: rng.random() for name in scores.slopes},
    )


def total(scores, counts):
    terms = [(scores.tables[name], x) for name, x in counts.tables.items()]
    terms += [(scores.length(name, len(x)), x) for name, x in counts.lengths.items()]
    slopes = sum(scores.slope(name) * x for name, x in counts.slopes.items())
    return slopes + sum((np.where(np.isfinite(s), s, 0) * x).sum() for s, x in terms)


def check_gradient(grammar, parameters, rng):
    """Finite differences along a random direction within each table."""
    layout = Layout(grammar, parameters)
    vector = layout.to_vector(parameters)
    counts = random_counts(expand(grammar, parameters), rng)
    found = gradient(grammar, parameters, counts)
    for name, part in layout.slices.items():
        step = np.zeros(layout.size)
        step[part] = 1e-6 * rng.normal(size=len(step[part]))
        up, down = (
            total(expand(grammar, layout.from_vector(vector + x)), counts) for x in (step, -step)
        )
        assert found @ step / 1e-6 == pytest.approx((up - down) / 2e-6, rel=1e-6, abs=1e-5), name


@pytest.mark.parametrize("unknown", POLICIES)
def test_gradient_equals_finite_differences_for_every_tie(tied, drawn, unknown):
    check_gradient(tied, drawn(tied, unknown=unknown), np.random.default_rng(2))


@pytest.mark.parametrize("seed", range(9))
def test_gradient_equals_finite_differences_on_random_grammars(seed):
    rng = np.random.default_rng(seed)
    grammar = parse(random_grammar(rng))
    check_gradient(
        grammar, random_parameters(grammar, rng)._replace(unknown=POLICIES[seed % 3]), rng
    )


def test_counts_add_whatever_their_sizes_and_names():
    left = Counts({"t": np.array(1.0)}, {"n": np.ones(2)}, {"n": 1.0})
    right = Counts({"t": np.array(2.0), "u": np.ones(5)}, {"n": np.ones(3)}, {"m": 2.0})
    both = left + right
    assert (both.tables["t"], list(both.lengths["n"])) == (3, [2, 2, 1])
    assert both.slopes == {"n": 1, "m": 2} and "u" in both.tables
    assert list((left - right).lengths["n"]) == [0, 0, -1]
    assert list(right.lengths["n"]) == [1, 1, 1]


def test_layout_names_and_freezes(ties, drawn):
    parameters = drawn(ties)
    layout = Layout(ties, parameters, frozen=["hairpin"])
    named = dict(zip(layout.names, layout.to_vector(parameters), strict=True))
    assert len(named) == layout.size
    assert named["triloop[CCC|AU]"] == parameters.values["triloop"][C, C, C, A, U]
    assert named["joint[2,3]"] == parameters.values["joint"][3, 2]
    assert [name for name in named if name.startswith("terminal")] == ["terminal[AU]"]
    assert sum(name.startswith("stack") for name in named) == 21
    frozen = {name.split("[")[0] for name in np.array(layout.names)[~layout.trainable]}
    assert frozen == {"cold", "hairpin", "hairpin.tail"}
    with pytest.raises(ParameterError, match="did you mean 'stack'"):
        Layout(ties, frozen=["stak"])
    with pytest.raises(ParameterError, match="triloop lists other entries"):
        Layout(ties).to_vector(parameters)


@pytest.mark.parametrize("base", [np.zeros(5), np.full(4, np.nan), np.full(4, np.inf)])
def test_values_that_do_not_fit_are_refused(ties, base):
    zero = zero_parameters(ties)
    with pytest.raises(ParameterError, match="base"):
        expand(ties, zero._replace(values={**zero.values, "base": base}))


def test_parameters_pickle(ties, drawn):
    parameters = drawn(ties)
    np.testing.assert_equal(pickle.loads(pickle.dumps(parameters)).values, parameters.values)
