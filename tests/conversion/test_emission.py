"""Emitted sequences against enumerated probabilities and computed expectations."""

import json
from collections import Counter

import numpy as np
import pytest
from click.testing import CliRunner
from joint import GENERATIVE, NEIGHBOURLY, architecture, helices, random_model, sequences, weigher
from scipy.stats import chisquare

import rnagc
from rnagc.cli.main import rnagc as command
from rnagc.dsl.source import BUILT_IN

G6 = {
    **{"S.1": 0.87, "S.2": 0.13, "L.1": 0.1, "L.2": 0.9, "F.1": 0.78, "F.2": 0.22},
    "base": {"A": 0.36, "C": 0.16, "G": 0.22, "U": 0.26},
    "pair": {a + b: 0.005 for a in "ACGU" for b in "ACGU"}
    | {"GC": 0.3, "CG": 0.25, "AU": 0.15, "UA": 0.15, "GU": 0.06, "UG": 0.04},
}


def probabilities(name, values):
    zero = rnagc.load(BUILT_IN / f"{name}.rnag")
    model = zero.replace(parameters=zero.parameters._replace(scheme="probabilistic"))
    return model.with_values(values)


def assert_means_match(generated, records):
    for expected, observed in (
        (generated.expected_length, [len(x.sequence) for x in records]),
        (generated.expected_pairs, [x.structure.count("(") for x in records]),
        (generated.expected_helices, [helices(x.structure) for x in records]),
    ):
        assert abs(np.mean(observed) - expected) < 4 * np.std(observed) / len(records) ** 0.5


@pytest.mark.parametrize("body", [*GENERATIVE.values(), NEIGHBOURLY], ids=[*GENERATIVE, "edges"])
def test_frequencies_are_the_joint_probabilities(body):
    model = random_model(architecture(body), np.random.default_rng(1), spread=0.5)
    model = rnagc.convert(model, "probabilistic", mean_length=4)
    records, weights = rnagc.emit(model, 30_000, seed=0), weigher(model)
    seen = Counter((record.sequence, record.structure) for record in records)
    expected = {
        (sequence, structure): probability * len(records)
        for length in range(5)
        for sequence in sequences(length)
        for structure, probability in weights(sequence).items()
    }
    assert all(key in expected for key in seen if len(key[0]) < 5)
    cells = np.array([(seen[key], times) for key, times in expected.items() if times >= 5])
    assert len(cells) > 50
    assert chisquare(*np.vstack([cells, len(records) - cells.sum(axis=0)]).T).pvalue > 1e-3
    assert_means_match(rnagc.distribution(model), records)


def test_training_recovers_what_g6_emitted():
    model = probabilities("g6", G6)
    records = rnagc.emit(model, 20_000, seed=0)
    assert_means_match(rnagc.distribution(model), records)
    trained = rnagc.train(BUILT_IN / "g6.rnag", records, method="ml").tables()
    for name, table in model.tables().items():
        np.testing.assert_allclose(trained[name], table, rtol=0, atol=0.004, err_msg=name)


def test_turner_derives_what_it_emits():
    model = rnagc.convert("turner2004", "probabilistic", mean_length=30)
    for record in rnagc.emit(model, 5, seed=0, min_length=7, max_length=60):
        assert 7 <= len(record.sequence) <= 60
        assert model.score(record.sequence, record.structure) < 0


def test_a_range_of_lengths_keeps_their_proportions():
    generated = rnagc.distribution(probabilities("g6", G6))
    lengths = [len(x.sequence) for x in generated.emit(4000, seed=0, min_length=5, max_length=30)]
    shares = generated.length_probabilities(30)[5:]
    assert chisquare(np.bincount(lengths)[5:], 4000 * shares / shares.sum()).pvalue > 1e-3


def test_seeds():
    model = probabilities("g6", G6)
    assert (
        rnagc.emit(model, 9, seed=1) == rnagc.emit(model, 9, seed=1) != rnagc.emit(model, 9, seed=2)
    )


def test_a_supercritical_grammar_emits_its_finite_derivations():
    # An L has more than one L for descendants on average. S dies out with the probability q.
    model = probabilities("g6", G6 | {"S.1": 0.5, "S.2": 0.5, "L.1": 0.8, "L.2": 0.2})
    q = leaf = 0.0
    for _ in range(500):
        q, leaf = 0.5 * leaf * (1 + q), 0.2 + 0.8 * leaf * q
    generated = rnagc.distribution(model)
    assert generated.total == pytest.approx(q)
    assert q < 0.2
    assert_means_match(generated, list(generated.emit(3000, seed=0)))


def test_refusals():
    critical = probabilities("g6", G6 | {"S.1": 0.5, "S.2": 0.5, "L.1": 1 / 3, "L.2": 2 / 3})
    for model, message in (
        (rnagc.load("turner2004"), "its scheme is thermodynamic"),
        (probabilities("viennarnag", {}), r"viennarnag.rnag:\d+: Branch and S are each given"),
        (probabilities("g6", {}), "its total is infinite"),
        (critical, "mean length is over"),
    ):
        with pytest.raises(rnagc.Error, match=message):
            rnagc.emit(model)
    with pytest.raises(rnagc.Error, match="least length is above"):
        rnagc.emit(probabilities("g6", G6), min_length=5, max_length=4)


def test_command(tmp_path):
    (model := probabilities("g6", G6)).save(path := str(tmp_path / "g6.json"))
    arguments = ["emit", path, "-n", "5", "--seed", "3", "-o", str(tmp_path / "emitted.dbn")]
    assert CliRunner().invoke(command, arguments).exit_code == 0
    written = [record[:3] for record in rnagc.read(tmp_path / "emitted.dbn")]
    assert written == [record[:3] for record in rnagc.emit(model, 5, seed=3)]
    summary = json.loads(CliRunner().invoke(command, ["emit", path, "--expected"]).stdout)
    assert summary == pytest.approx(rnagc.distribution(model).summary())
