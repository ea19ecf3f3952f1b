"""Every algorithm of an ensemble, under random evidence, against enumeration."""

import math
from collections import Counter, defaultdict
from functools import cache

import builtin
import numpy as np
import pytest
from scipy.stats import chisquare

import rnagc
from oracles import brute
from oracles.grammars import random_grammar, random_parameters, random_sequence
from rnagc.dsl.reader import read_grammar
from rnagc.dsl.source import text_source
from rnagc.runtime.evidence.constraints import ConstraintError
from rnagc.runtime.structure import partners

NAMES = [0, 1, 2, 3, 4, 5, "nussinov", "g6", "turner2004"]
every_model = pytest.mark.parametrize("name", NAMES)


@cache
def case(name):
    """A model, and a sequence that has many derivations, with those."""
    rng = np.random.default_rng(name if isinstance(name, int) else 0)
    if name == "turner2004":
        model, sequences = rnagc.load(name), ["GGGCGAAGCUCGCC"]
    else:
        is_seed = isinstance(name, int)
        grammar = (
            read_grammar(text_source(random_grammar(rng))) if is_seed else builtin.grammar(name)
        )
        model = rnagc.Model(grammar, random_parameters(grammar, rng))
        sequences = (random_sequence(rng, n // 3) for n in range(15, 39))
    richest = "", []
    for sequence in sequences:
        found = brute.derivations(model.grammar, model.engine.scores, sequence)
        if len({text for text, *_ in found}) > len({text for text, _ in richest[1]}):
            richest = sequence, [(text, weight) for text, weight, _ in found]
        if len(found) > 150:
            break
    assert len({text for text, _ in richest[1]}) > 1
    return model, *richest


def obeys(structure, constraint):
    allowed = {".": ".()", "x": ".", "|": "()", "<": "(", ">": ")", "(": "(", ")": ")"}
    return all(
        mark in allowed[wish] for mark, wish in zip(structure, constraint, strict=True)
    ) and set(brute.pairs_of(constraint)) <= set(brute.pairs_of(structure))


def constraint_on(structure, rng):
    choices = {".": "...x", "(": "..|<", ")": "..|>"}
    marks = [rng.choice(list(choices[mark])) for mark in structure]
    for i, j in brute.pairs_of(structure):
        if rng.random() < 0.3:
            marks[i], marks[j] = "()"
    return "".join(marks)


def weighed(model, derivations, options):
    """The derivations that the options allow, with the soft scores added."""
    for text, weight in derivations:
        pairs, dots = list(brute.pairs_of(text)), np.array([mark == "." for mark in text])
        if any(j - i >= (options.get("max_span") or math.inf) for i, j in pairs):
            continue
        if "constraint" in options and not obeys(text, options["constraint"]):
            continue
        if "pair_scores" in options:
            given = options["pair_scores"]
            score = options["unpaired_scores"] @ dots + options["paired_scores"] @ ~dots
            score += sum(given.get(p, 0) if isinstance(given, dict) else given[p] for p in pairs)
            weight += model.parameters.to_log_weight(score)
        yield text, weight


def situations(name):
    """Ensembles under no evidence and then under random evidence, with their derivations."""
    model, sequence, derivations = case(name)
    rng, n = np.random.default_rng(1), len(sequence)
    yield model.ensemble(sequence), derivations
    for k in range(6):
        target = derivations[rng.integers(len(derivations))][0]
        options = {"constraint": constraint_on(target, rng)} if k else {}
        if k < 4:
            matrix = np.triu(rng.normal(size=(n, n)), 1)
            listed = {(i, j): matrix[i, j] for i, j in rng.permutation(np.argwhere(matrix > 0))}
            options["pair_scores"] = [matrix, listed, matrix + matrix.T, listed][k]
            options["unpaired_scores"], options["paired_scores"] = rng.normal(size=(2, n)) / 2
        if k % 3 == 2:
            options["max_span"] = max([j - i + 1 for i, j in brute.pairs_of(target)], default=1)
        yield model.ensemble(sequence, **options), list(weighed(model, derivations, options))


def probabilities(derivations):
    total, shares = np.logaddexp.reduce([w for _, w in derivations]), defaultdict(float)
    for text, weight in derivations:
        shares[text] += math.exp(weight - total)
    return dict(shares)


def best_weights(derivations):
    return dict(sorted(derivations, key=lambda derivation: derivation[1]))


@cache
def pair_set(structure):
    return frozenset(brute.pairs_of(structure))


def distance(one, other):
    return len(pair_set(one) ^ pair_set(other))


def pair_matrix(shares, n):
    matrix = np.zeros((n, n))
    for text, share in shares.items():
        for pair in brute.pairs_of(text):
            matrix[pair] += share
    return matrix


@every_model
def test_sums_and_measures(name):
    for ensemble, derivations in situations(name):
        weights, shares = np.array([w for _, w in derivations]), probabilities(derivations)
        logs = weights - np.logaddexp.reduce(weights)
        assert ensemble.log_partition == pytest.approx(np.logaddexp.reduce(weights), abs=1e-9)
        assert ensemble.entropy == pytest.approx(-np.exp(logs) @ logs, abs=1e-7)
        matrix = pair_matrix(shares, ensemble.length)
        np.testing.assert_allclose(ensemble.pair_probabilities, matrix + matrix.T, atol=1e-10)
        for text in list({text: None for text, _ in case(name)[2]})[:30]:
            assert ensemble.probability(text) == pytest.approx(shares.get(text, 0), abs=1e-9)

        apart = (p * q * distance(a, b) for a, p in shares.items() for b, q in shares.items())
        diversity = sum(apart)
        assert ensemble.diversity == pytest.approx(diversity, abs=1e-9)
        text = max(shares, key=lambda text: (text.count("("), shares[text]))
        wrong = sum(p * (partners(a) != partners(text)).mean() for a, p in shares.items())
        assert ensemble.defect(text) == pytest.approx(wrong, abs=1e-5)
        if "(" in text:
            tp = sum(matrix[pair] for pair in brute.pairs_of(text))
            fp, fn = text.count("(") - tp, matrix.sum() - tp
            tn = math.comb(len(text), 2) - tp - fp - fn
            mcc = (tp * tn - fp * fn) / math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
            expected = tp / (tp + fn), tp / (tp + fp), 2 * tp / (2 * tp + fp + fn), mcc
            assert ensemble.expected_accuracy(text) == pytest.approx(expected, abs=1e-3)


@every_model
def test_ranking(name):
    for ensemble, derivations in situations(name):
        to_score, weights = ensemble.model.to_score, best_weights(derivations)
        ranked = sorted(weights.values(), reverse=True)
        found = ensemble.suboptimal(12)
        assert [score for _, score in found] == pytest.approx(list(map(to_score, ranked[:12])))
        assert len(dict(found)) == len(found)
        for structure, score in [*found, ensemble.best()]:
            assert score == pytest.approx(to_score(weights[structure]), abs=1e-8)
            assert ensemble.score(structure) == pytest.approx(score, abs=1e-8)
        top = to_score(ranked[0])
        near = {text for text, w in weights.items() if abs(to_score(w) - top) <= 2.5 + 1e-9}
        assert sorted(text for text, _ in ensemble.suboptimal(band=2.5)) == sorted(near)


@every_model
def test_sample_frequencies(name):
    for seed, (ensemble, derivations) in enumerate(situations(name)):
        shares, weights = probabilities(derivations), best_weights(derivations)
        drawn = ensemble.sample(4000, seed)
        assert drawn[:20] == ensemble.sample(20, seed)
        for structure, score in set(drawn):
            assert score == pytest.approx(ensemble.model.to_score(weights[structure]), abs=1e-8)
        seen = Counter(structure for structure, _ in drawn)
        # Rare structures share a class with the likeliest, so that each class expects 5 or more.
        classes = sorted((text for text in shares if shares[text] * 4000 >= 5), key=shares.get)[:-1]
        if classes:
            counts = np.array([[seen[text], 4000 * shares[text]] for text in classes])
            assert chisquare(*np.vstack([counts, 4000 - counts.sum(0)]).T).pvalue > 1e-4

        centre = drawn[0].structure
        limit = ensemble.credibility_limit(centre, 0.9, 4000, seed)
        within = sum(times for text, times in seen.items() if distance(text, centre) <= limit)
        nearer = sum(times for text, times in seen.items() if distance(text, centre) < limit)
        assert nearer < 3600 <= within


def nested_sets(matrix, i, j):
    """Every nested structure of the residues i to j - 1 whose pairs have some probability."""
    if i >= j:
        return [""]
    return ["." + rest for rest in nested_sets(matrix, i + 1, j)] + [
        f"({inside}){rest}"
        for k in range(i + 1, j)
        if matrix[i, k] > 1e-6
        for inside in nested_sets(matrix, i + 1, k)
        for rest in nested_sets(matrix, k + 1, j)
    ]


@every_model
def test_decoders_are_optimal_and_obey_constraints(name):
    for ensemble, derivations in situations(name):
        n, given = ensemble.length, ensemble._given.constraint
        constraint = given.text if given else "." * n
        matrix = pair_matrix(probabilities(derivations), n)
        unpaired = 1 - matrix.sum(0) - matrix.sum(1)
        parts = {
            text: (
                sum(matrix[pair] for pair in brute.pairs_of(text)),
                text.count("("),
                unpaired @ [mark == "." for mark in text],
            )
            for text in nested_sets(matrix, 0, n)
            if obeys(text, constraint)
        }
        table = np.array(list(parts.values()))
        for decoder in ("mea", "centroid"):
            sweep = ensemble.sweep(decoder)
            assert len(sweep) == 17
            for gamma, structure, accuracy in sweep:
                gain = [2 * gamma, 0, 1] if decoder == "mea" else [gamma + 1, -1, 0]
                for found in (structure, ensemble.decode(decoder, gamma).structure):
                    assert np.dot(parts[found], gain) == pytest.approx(
                        (table @ gain).max(), abs=1e-8
                    )
                assert accuracy == pytest.approx(ensemble.expected_accuracy(structure))
            chosen = ensemble.expected_accuracy(ensemble.decode(decoder, "auto").structure)
            assert chosen.mcc == pytest.approx(max(one.accuracy.mcc for one in sweep))
        mates = partners(ensemble.threshknot().structure)
        assert all((mates[k] >= 0) == (x != "x") for k, x in enumerate(constraint) if x != ".")
        assert all(mates[i] == j for i, j in brute.pairs_of(constraint))


@every_model
def test_random_constraints_hold_or_name_an_impossible_mark(name):
    model, sequence, derivations = case(name)
    rng, refused = np.random.default_rng(2), 0
    structures = {text for text, _ in derivations}
    for _ in range(25):
        marks = rng.choice(list("......x|<>"), len(sequence))
        if rng.random() < 0.5:
            marks[np.sort(rng.choice(len(marks), 2, replace=False))] = list("()")
        constraint = "".join(marks)
        ensemble = model.ensemble(sequence, constraint=constraint)
        broken = [text for text in structures if not obeys(text, constraint)]
        for text in sorted(broken)[:2]:
            with pytest.raises(ConstraintError, match="breaks the constraint: position"):
                ensemble.score(text)
        if len(broken) < len(structures):
            assert obeys(ensemble.best().structure, constraint)
            continue
        refused += 1
        for call in (ensemble.best, ensemble.mea, ensemble.sample, lambda e=ensemble: e.entropy):
            with pytest.raises(ConstraintError) as caught:
                call()
        position = caught.value.position
        assert f"position {position + 1} must" in str(caught.value)
        # The marks up to the named one are impossible, and those before it are not.
        last = constraint.index(")") if constraint[position] == "(" else position
        for stop, possible in ((last + 1, False), (last, True)):
            head = constraint[:stop].ljust(len(sequence), ".")
            head = head if ")" in head else head.replace("(", ".")
            assert any(obeys(text, head) for text in structures) == possible
    assert refused


@pytest.mark.parametrize("name", [1, "nussinov", "turner2004"])
def test_deigans_terms_go_to_stacks_in_any_grammar(name):
    model, sequence, derivations = case(name)
    shape = np.random.default_rng(0).exponential(0.5, len(sequence))
    energies = 1.8 * np.log(shape + 1) - 0.6
    energies = energies.round(2) if model.parameters.resolution else energies
    weights = []
    for text, weight in derivations:
        pairs = set(brute.pairs_of(text))
        stacks = [[i, j, i + 1, j - 1] for i, j in pairs if (i + 1, j - 1) in pairs]
        weights.append(
            weight - sum(energies[stack].sum() for stack in stacks) / model.parameters.rt
        )
    assert weights != [weight for _, weight in derivations]
    ensemble, logs = model.ensemble(sequence, shape=shape), weights - np.logaddexp.reduce(weights)
    assert ensemble.log_partition == pytest.approx(np.logaddexp.reduce(weights), abs=1e-9)
    assert ensemble.entropy == pytest.approx(-np.exp(logs) @ logs, abs=1e-7)


@pytest.mark.parametrize("name", ["g6", "turner2004"])
@pytest.mark.parametrize("listed", [False, True])
def test_gradients_are_the_slopes_of_log_z(name, listed):
    model, sequence, _ = case(name)
    rng, n = np.random.default_rng(0), len(sequence)
    right, left = rng.permutation(np.argwhere(np.tri(n, k=-1))).T

    def draw():
        pairs = rng.normal(size=len(left)) if listed else np.triu(rng.normal(size=(n, n)))
        return [rng.normal(size=n), rng.normal(size=n), pairs]

    def ensemble(unpaired, paired, pairs):
        pairs = (right, left, pairs) if listed else pairs
        return model.ensemble(
            sequence, unpaired_scores=unpaired, paired_scores=paired, pair_scores=pairs
        )

    point, direction = draw(), draw()
    for k, gradient in enumerate(ensemble(*point).gradients):
        high, low = (
            ensemble(*point[:k], point[k] + step * direction[k], *point[k + 1 :]).log_partition
            for step in (1e-5, -1e-5)
        )
        assert np.vdot(gradient, direction[k]) == pytest.approx((high - low) / 2e-5, abs=1e-6)
