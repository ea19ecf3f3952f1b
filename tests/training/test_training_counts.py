"""Maximum likelihood, and what is kept of untidy records."""

import csv
import itertools
import json

import numpy as np
import pytest
from scipy.optimize import minimize
from training_samples import TIED, architecture, folded, record, same_values

import rnagc
from oracles.grammars import random_grammar
from rnagc.dsl.reader import parse
from rnagc.runtime.parameters.entries import PAIRS
from rnagc.runtime.parameters.layout import Layout
from rnagc.runtime.parameters.scores import Counts, expand
from rnagc.runtime.parameters.values import zero_parameters
from rnagc.runtime.training.estimation import estimate
from rnagc.runtime.training.simplices import Simplices

A, C, G, U = range(4)


def counted(tmp_path, name, records, **options):
    model = rnagc.train(name, records, save_counts=tmp_path / "counts.json", **options)
    return model, json.loads((tmp_path / "counts.json").read_text())


def fit(text, tables=None, lengths=None, **options):
    grammar = parse(text)
    counts = Counts({name: np.array(x, float) for name, x in (tables or {}).items()}, {}, {})
    counts.lengths.update({name: np.array(x, float) for name, x in (lengths or {}).items()})
    return expand(grammar, estimate(grammar, counts, zero_parameters(grammar), **options))


def test_g6_counts_equal_the_reference(shared, tmp_path):
    sets = [shared / "data" / "rivas2012" / f"TrainSet{x}.sto" for x in "AB"]
    model, counts = counted(tmp_path, "g6", sets, weights=[1, 2])
    rules = {"S LS": "S.1", "S L": "S.2", "L pair": "L.1", "L single": "L.2"}
    rules |= {"F pair": "F.1", "F LS": "F.2"}
    with open(shared / "reference" / "g6.params.tsv") as stream:
        rows = list(csv.reader(stream, delimiter="\t"))[1:]
    assert len(rows) == 26
    for table, event, count, probability in rows:
        rule = rules.get(f"{table} {event}")
        name, key = (rule, "") if rule else ({"single": "base"}.get(table, table), event)
        assert counts["tables"][name][key] == int(count)
        weight = model.parameters.values[name][tuple(map("ACGU".index, key))]
        assert np.exp(weight) == pytest.approx(float(probability), abs=1e-11)


def test_pseudoknots_tiny_hairpins_and_n(tmp_path):
    data = [record("GGGANACCCAUUU", "(((.[.)))..]."), record("GGGACCC", "(((.)))")]
    model, counts = counted(tmp_path, "basic", data)
    assert model.provenance["dropped"] == {"pseudoknot_pairs": 1, "underivable_pairs": 1}
    assert counts["lengths"]["hairpin"] == {"3": 2}
    assert counts["tables"]["hairpin_base"] == {"A": 3, "C": 1, "G": 1, "N": 1}
    assert np.exp(model.parameters.values["hairpin_base"]) == pytest.approx(np.r_[4, 2, 2, 1] / 9)


def test_a_long_loop_counts_for_its_rule_and_residues_but_not_its_length(tmp_path):
    sequence = "GG" + "U" * 35 + "G" + "A" * 20 + "C" * 25 + "C" + "UU" + "CC"
    structure = "((" + "." * 35 + "(" + "." * 45 + ")" + ".." + "))"
    model, counts = counted(tmp_path, "basic", [record(sequence, structure)], weights=[2])
    assert model.provenance["dropped"] == {"long_loops": 2}
    assert counts["lengths"] == {"hairpin": {}, "bulge": {}, "interior": {}}
    assert counts["tables"]["P.1"] == counts["tables"]["P.4"] == {"": 2}
    assert counts["tables"]["hairpin_base"] == {"A": 40, "C": 50}
    assert counts["tables"]["interior_base"] == {"U": 74}


def test_noncanonical_pairs_open_and_underivable_loops_lose_the_fewest_pairs():
    data = [record("GAGAAACAC", "(((...)))"), record("GGGAAACCGAAACC", "(((...))(...))")]
    dropped = rnagc.train(architecture(TIED), data).provenance["dropped"]
    assert dropped == {"noncanonical_pairs": 1, "underivable_pairs": 1}  # it has no multiloops


def test_saved_counts_add_up(tmp_path):
    model, data = architecture(TIED), folded()
    rnagc.train(model, data[:15], save_counts=tmp_path / "a.json.gz")
    added = rnagc.train(model, data[15:], counts=tmp_path / "a.json.gz")
    whole = rnagc.train(model, data)
    assert same_values(added, whole)
    assert added.provenance["fingerprint"] == whole.provenance["fingerprint"]
    with pytest.raises(rnagc.Error, match="another architecture"):
        rnagc.train("g6", counts=tmp_path / "a.json.gz")
    (tmp_path / "bad.json").write_text("[1, 2]")
    with pytest.raises(rnagc.Error, match="not a file of counts"):
        rnagc.train("g6", counts=tmp_path / "bad.json")


def test_a_weight_of_two_is_the_data_twice():
    data = folded()
    twice = rnagc.train("g6", [data[:9], data[9:], data[9:]])
    assert same_values(rnagc.train("g6", [data[:9], data[9:]], weights=[1, 2]), twice)


def test_balance_makes_a_family_count_once(tmp_path):
    big = [rnagc.Record("a", "AAAA", "....", "family=big")] * 9
    _, counts = counted(tmp_path, "g6", [*big, record("CCCC", "....")], balance=1)
    assert counts["tables"]["base"] == pytest.approx({"A": 20, "C": 20})


def test_tied_tables_are_distributions():
    scores = rnagc.train(architecture(TIED), folded(200)).engine.scores
    p = {name: np.exp(x) for name, x in scores.tables.items()}
    left, right = PAIRS.T
    assert p["base"][C] == p["base"][U] and p["pair"][U, G] == 0
    fullest = p["loop"][:4, :4, :4].sum((0, 1, 2))[left, right].max()
    both = np.exp(scores.length("both")).sum()
    assert fullest > 1
    for total in (
        p["base"][:4].sum(),
        p["pair"][left, right].sum(),
        p["stack"][left, right].sum(0)[left, right],
        p["mismatch"][:4, :4].sum((0, 1))[left, right],
        p["first"][left, right].sum(0)[:4, :4],
        np.exp(scores.length("bulge", 5)).sum(),
        np.exp(scores.length("hairpin", 4000)).sum(),
        np.exp(scores.length("stem", 4000)).sum(),
        p["P.1"] * fullest + p["P.2"] + 2 * p["@bulge"] + p["P.5"] * both,
    ):
        np.testing.assert_allclose(total, 1, atol=1e-8)
    assert np.isfinite(scores.length("hairpin", 500)[4:]).all()


@pytest.mark.parametrize("seed", range(4))
def test_shared_probabilities_equal_a_general_optimiser(seed):
    rng = np.random.default_rng(seed)
    shares, counts = rng.integers(0, 3, (3, 7)) + np.eye(3, 7), rng.uniform(1, 30, 7)
    shares[0] += shares.sum(0) == 0
    inside = rng.uniform(0.02, 0.2, 7)
    found = minimize(
        lambda p: -counts @ np.log(p) / counts.sum(),
        inside,
        method="SLSQP",
        bounds=[(1e-6, 9)] * 7,
        constraints={"type": "eq", "fun": lambda p: shares @ (p - inside)},
        tol=1e-14,
    )
    logs, _ = Simplices(shares, shares @ inside).solve(counts)
    np.testing.assert_allclose(np.exp(logs), found.x, atol=1e-5)


def test_ties_that_no_distribution_obeys_give_sums_below_one():
    text = "architecture t\nS -> a S @x | T @y | empty\nT -> (a S b) T @x | (a S b) @y"
    scores = fit(text, {"@x": 10, "@y": 5, "S.3": 5})
    x, y, end = (np.exp(scores.tables[name]) for name in ("@x", "@y", "S.3"))
    assert x + y + end == pytest.approx(1) and end == pytest.approx(6 / 25)


def test_bayes_rule_is_fitted_to_the_conditional_likelihood():
    text = """architecture t
table base[a]
table near[a | c]
table turned[c | a] = bayes(near[a | c] + base[c])
S -> a b T : base[a] near[b | a] | empty
g T -> c S : turned[c | g]
"""
    rng = np.random.default_rng(0)
    base, near, turned = rng.integers(1, 50, 4), *rng.integers(1, 50, (2, 4, 4))
    tables = {"base": base, "near": near, "turned": turned}
    scores = fit(text, {name: np.pad(x, (0, 1)) for name, x in tables.items()}, pseudocount=0)

    def likelihood(point):
        b, n = np.exp(point[:4]), np.exp(point[4:].reshape(4, 4))
        b, n = b / b.sum(), n / n.sum(0)
        t = n.T * b[:, None] / (n @ b)
        return base @ np.log(b) + (near * np.log(n)).sum() + (turned * np.log(t)).sum()

    best = minimize(lambda x: -likelihood(x), np.zeros(20))
    ours = np.r_[scores.tables["base"][:4], scores.tables["near"][:4, :4].ravel()]
    assert likelihood(ours) == pytest.approx(-best.fun, abs=1e-6)


@pytest.mark.parametrize("kind", ["", "cumulative"])
def test_a_tail_recovers_its_slope_unless_it_must_be_short(kind):
    text = f"architecture t\nlength run 1..4 {kind} tail linear\nS -> x{{1..}} : run[len(x)]"
    lengths = np.r_[0, 5000, 2000, 1000, 50 * 0.95 ** np.arange(600)]
    data = text, {"S.1": lengths.sum()}, {"run": lengths}
    scores = fit(*data, pseudocount=0)
    np.testing.assert_allclose(
        np.exp(scores.length("run", 604)), lengths / lengths.sum(), rtol=1e-4
    )
    steps = np.average(np.arange(604) - 1, weights=lengths)
    short = fit(*data, short_tails=True).slopes["run"]
    assert np.exp(short) == pytest.approx(steps / (steps + 1), rel=1e-3)


def test_two_tables_of_one_rule_match_the_counts_of_both():
    text = """architecture t
length total 2..6
length gap 0..4
S -> x{1..} (a b) y{1..} : total[len(x) + len(y)] gap[abs(len(x) - len(y))]
"""
    sides = np.array([x for x in itertools.product(range(1, 6), repeat=2) if sum(x) <= 6])
    times = np.random.default_rng(0).integers(1, 90, len(sides))
    total, gap = sides.sum(1), abs(sides[:, 0] - sides[:, 1])
    lengths = {"total": np.bincount(total, times), "gap": np.bincount(gap, times)}
    scores = fit(text, {"S.1": times.sum()}, lengths, pseudocount=0)
    p = np.exp(scores.tables["S.1"] + scores.lengths["total"][total] + scores.lengths["gap"][gap])
    p *= 6 / 16  # the chance that two uniform residues can pair
    for index in (total, gap):
        np.testing.assert_allclose(
            np.bincount(index, p * times.sum()), np.bincount(index, times), 1e-5
        )


def test_a_listed_entry_gets_its_share_of_its_context():
    data = [record("CGAAG", "(...)")] * 3 + [record("CUUUG", "(...)")]
    loop = rnagc.train(architecture(TIED), data, pseudocount=0).engine.scores.tables["loop"]
    assert np.exp(loop[G, A, A, C, G]) == pytest.approx(3 / 4)


def test_tables_that_emit_nothing_stay_at_one_and_frozen_ones_stay_put():
    start = rnagc.load("turner2004")
    model = rnagc.train("nearest_neighbor", folded(), start=start, frozen=["stack", "bulge"])
    values = model.parameters.values
    assert not values["mismatch_multi"].any() and not values["multi_closing"]
    for name in ("stack", "bulge"):
        np.testing.assert_array_equal(values[name], start.parameters.values[name])


@pytest.mark.parametrize("seed", range(12))
def test_any_grammar_gets_finite_estimates(seed):
    rng = np.random.default_rng(seed)
    grammar = parse(random_grammar(rng))
    zero = zero_parameters(grammar)
    scores = expand(grammar, zero)
    counts = Counts(
        {name: rng.poisson(2, x.shape) * (x > -np.inf) * 1.0 for name, x in scores.tables.items()},
        {name: rng.poisson(2, x.shape) * (x > -np.inf) * 1.0 for name, x in scores.lengths.items()},
        {},
    )
    layout = Layout(grammar)
    vector = layout.to_vector(estimate(grammar, counts, zero, short_tails=bool(seed % 2)))
    assert np.isfinite(vector[layout.trainable]).all()


BARE = """
architecture bare
table pair[a b]
table base[a]
S -> a S : base[a] | (a S b) S : pair[a b] | empty
"""


@pytest.mark.parametrize("method", ["ml", "em"])
@pytest.mark.parametrize("lacking", [["base"], ["pair"], ["base", "pair"]])
def test_residues_that_no_factor_emits_are_uniform(method, lacking, tmp_path):
    text = spelt = BARE
    for name in lacking:
        factor, weight = {"base": ("base[a]", "* = -1.386294361120")}.get(
            name, ("pair[a b]", "** = -1.791759469228")
        )
        text = text.replace(f": {factor}", "").replace(f"table {factor}\n", "")
        spelt = spelt.replace(f"table {factor}", f"table {factor} @fix {weight}")
    rnagc.train(architecture(text), folded(), "ml").save(tmp_path / "bare.json")
    models = [rnagc.load(tmp_path / "bare.json"), rnagc.train(architecture(spelt), folded(), "ml")]
    if method == "em":
        models = [rnagc.train(x, folded(), "em", passes=2) for x in models]
    for one in folded()[:3]:
        ours, theirs = (x.score(one.sequence, one.structure) for x in models)
        assert ours == pytest.approx(theirs, abs=1e-7)
    assert rnagc.distribution(models[0]).total == pytest.approx(1)


def test_a_tie_that_leaves_no_room_for_uniform_residues_is_refused():
    text = BARE.replace(": base[a]", "").replace("table base[a]\n", "")
    with pytest.raises(rnagc.Error, match="emitted by no factor, and the ties of pair"):
        fit(text.replace("table pair[a b]", "table pair[a b] @fix GU = -3"))
