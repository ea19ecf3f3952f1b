"""Conversions against enumeration, and against the kernels of the model that they came from."""

import json
import math

import numpy as np
import pytest
from click.testing import CliRunner
from joint import (
    GENERATIVE,
    NEIGHBOURLY,
    architecture,
    assert_same_conditionals,
    assert_tables_sum_to_one,
    random_model,
    sequences,
    weigher,
)

import rnagc
from oracles.grammars import random_grammar, random_sequence
from rnagc.cli.main import rnagc as command
from rnagc.dsl.source import BUILT_IN

ENDLESS = """
    length inside 0..2 tail log
    S -> a S | (a S b) T : inside[len(S)] | empty
    T -> S
"""
TRNA = "GCGGAUUUAGCUCAGUUGGGAGAGCGCCAGACUGAAGAUCUGGAGGUCCUGUGUUCGAUCCACAGAAUUCGCACCA"
# A listed tetraloop, N beside and inside helices, and a hairpin far past its table
HARD = [TRNA, "NGGGGCGAAAGCCNCCNAGCNUCGGCUN", "GGGGGG" + "A" * 77 + "CCCCCC"]


def normalisation(model):
    return model.provenance["conversion"]["normalisation"]


def reopened(model, folder):
    model.save(folder / "model.json")
    return rnagc.load(folder / "model.json")


def assert_same_pairs(left, right, examples):
    for sequence in examples:
        before, after = (x.ensemble(sequence).pair_probabilities for x in (left, right))
        assert abs(before - after).max() < 1e-9


def assert_lengths_match(model, longest, total_of=None):
    weights = weigher(model)
    total_of = total_of or (lambda sequence: weights(sequence).total())
    summed = [math.fsum(map(total_of, sequences(n))) for n in range(longest + 1)]
    np.testing.assert_allclose(
        rnagc.distribution(model).length_probabilities(longest), summed, 1e-9
    )


@pytest.mark.parametrize("unknown", ["mean", "worst", "zero"])
@pytest.mark.parametrize("name", GENERATIVE)
def test_generative_grammars_get_tables_that_sum_to_one(name, unknown, tmp_path):
    rng = np.random.default_rng(len(name + unknown))
    model = random_model(architecture(GENERATIVE[name]), rng, unknown=unknown)
    converted = reopened(rnagc.convert(model, "probabilistic", mean_length=9), tmp_path)
    assert normalisation(converted) == "local"
    assert_tables_sum_to_one(converted)
    examples = ["AGGAAACC", "NGNCGNCN", "GGCNNGCU", *(random_sequence(rng, n, 0.2) for n in (4, 7))]
    assert_same_conditionals(model, converted, examples)
    assert rnagc.distribution(converted).expected_length == pytest.approx(9)
    assert_lengths_match(converted, 3)


def test_residues_of_neighbours_are_normalised_globally():
    model = random_model(architecture(NEIGHBOURLY), np.random.default_rng(0))
    converted = rnagc.convert(model, "probabilistic", mean_length=1.5)
    assert normalisation(converted) == "global"
    assert_lengths_match(converted, 5)
    # The series is summed apart from the equations, so this checks their total and their mean.
    lengths = rnagc.distribution(converted).length_probabilities(400)
    assert lengths.sum() == pytest.approx(1, abs=1e-7)
    assert lengths @ np.arange(401) == pytest.approx(1.5, abs=1e-4)


@pytest.mark.parametrize("seed", [1, 4, 5, 6, 7, 13, 14, 30, 34])
def test_random_grammars(seed):
    rng = np.random.default_rng(seed)
    model = random_model(random_grammar(rng), rng, spread=0.5)
    converted = rnagc.convert(model, "probabilistic", mean_length=15)
    assert_same_conditionals(model, converted, [random_sequence(rng, n, 0.2) for n in (5, 7)])
    if normalisation(converted) == "local":
        assert_tables_sum_to_one(converted)
    if normalisation(converted) != "per sequence":
        assert_lengths_match(converted, 3)


def test_turner_in_every_direction(tmp_path):
    turner = rnagc.load("turner2004")
    for first in ("probabilistic", "weights"):
        once = reopened(rnagc.convert(turner, first), tmp_path)
        assert once.scheme == first
        assert_same_pairs(turner, once, HARD)
        for second in ("thermodynamic", "probabilistic", "weights"):
            assert_same_pairs(turner, rnagc.convert(once, second), HARD)
        back = rnagc.convert(once, "thermodynamic")
        assert [back.fold(x) for x in HARD] == [turner.fold(x) for x in HARD]


def test_scores_of_converted_turner_are_joint_probabilities():
    turner = rnagc.load("turner2004")
    model = rnagc.convert(turner, "probabilistic", mean_length=60)
    assert rnagc.distribution(model).expected_length == pytest.approx(60)
    assert_lengths_match(model, 6, lambda x: math.exp(model.ensemble(x).log_partition))
    best, before, after = model.fold(TRNA), turner.ensemble(TRNA), model.ensemble(TRNA)
    assert best.score == pytest.approx(model.score(TRNA, best.structure))
    conditional = turner.parameters.to_log_weight(turner.fold(TRNA).score) - before.log_partition
    assert best.score - after.log_partition == pytest.approx(conditional)
    assert after.entropy == pytest.approx(before.entropy)


def test_vienna_folds_a_round_trip_alike(tmp_path):
    vienna = pytest.importorskip("RNA")
    model = rnagc.load("andronescu2007")
    rnagc.convert(rnagc.convert(model, "probabilistic"), "vienna", tmp_path / "model.par")
    try:
        assert vienna.params_load(str(tmp_path / "model.par"))
        for sequence in (TRNA, random_sequence(np.random.default_rng(0), 150, 0)):
            assert vienna.fold(sequence)[1] == pytest.approx(model.fold(sequence).score, abs=1e-4)
    finally:
        vienna.params_load_RNA_Turner2004()


def test_contrafold_weights_survive_probabilities(tmp_path):
    grammar = rnagc.load(BUILT_IN / "contrafold.rnag").grammar
    model = rnagc.load(BUILT_IN / "contrafold.rnag").with_values({"multi_base": -1.5})
    rnagc.convert(rnagc.convert(model, "probabilistic"), "contrafold", tmp_path / "weights")
    back = rnagc.load(tmp_path / "weights")
    assert back.grammar.name == grammar.name
    assert_same_pairs(model, back, [TRNA])


def test_a_sum_without_closed_form_is_normalised_per_sequence(tmp_path):
    model = random_model(architecture(ENDLESS), np.random.default_rng(0))
    converted = reopened(rnagc.convert(model, "probabilistic", mean_length=4), tmp_path)
    assert normalisation(converted) == "per sequence"
    assert_same_pairs(model, converted, ["GGNAUCCAGU"])
    weights = weigher(model)("GGAUCC")
    joint = 0.2 * 0.8**6 / 4**6 * weights["((..))"] / weights.total()
    assert converted.score("GGAUCC", "((..))") == pytest.approx(math.log(joint))
    assert_lengths_match(converted, 3, lambda x: math.exp(converted.ensemble(x).log_partition))
    lengths = [len(record.structure) for record in rnagc.emit(converted, 2000, seed=0)]
    assert np.mean(lengths) == pytest.approx(4, abs=0.4)


@pytest.mark.parametrize(("name", "exact"), [("g6", True), ("g6s", False)])
def test_a_fit_keeps_the_architecture_and_reports_its_error(name, exact):
    model = random_model(rnagc.load(BUILT_IN / f"{name}.rnag").grammar, np.random.default_rng(0))
    fit = rnagc.convert(model, "probabilistic", mean_length=30, keep_ties=True)
    assert fit.grammar is model.grammar
    assert_tables_sum_to_one(fit)
    assert (fit.provenance["conversion"]["error"]["largest"] < 1e-6) == exact
    assert rnagc.distribution(fit).expected_length == pytest.approx(30, rel=1e-4)
    assert rnagc.convert(fit, "probabilistic") is fit


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"to": "energies"}, "choose from"),
        ({"to": "weights", "mean_length": 5}, "only to probabilities"),
        ({"to": "vienna"}, "needs an output file"),
        ({"to": "probabilistic", "mean_length": math.nan}, "must be above 0"),
        ({"to": "probabilistic", "mean_length": 0.5}, "mean length of 0.5; the nearest is 1"),
    ],
)
def test_refusals(keywords, message):
    with pytest.raises(rnagc.Error, match=message):
        rnagc.convert(BUILT_IN / "g6.rnag", **keywords)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"normaliser": {"log_factor": 0}}, "lacks the key"),
        ({"unknown_entries": {"pair": {"AU": 0}}}, "no entry of pair with an N"),
        ({"unknown_entries": {"pair": {"N$": 0}}}, "no entry of pair with an N"),
        ({"unknown_entries": {"pair": {"NA": "x"}}}, "not a number"),
    ],
)
def test_damaged_model_files(change, message, tmp_path):
    rnagc.convert(BUILT_IN / "g6.rnag", "probabilistic", path := tmp_path / "model.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(rnagc.Error, match=message):
        rnagc.load(path)


@pytest.mark.parametrize(("rule", "mean"), [("x{2..10}", 6), ("x{200..}", 201)])
def test_the_default_mean_length_gives_way(rule, mean):
    model = random_model(architecture(f"S -> {rule}"), np.random.default_rng(0))
    converted = rnagc.convert(model, "probabilistic")
    assert rnagc.distribution(converted).expected_length == pytest.approx(mean)


def test_tables_by_name():
    turner = rnagc.load("turner2004")
    changed = turner.with_values({"hairpin": {4: 1.25}})
    assert (changed.tables()["hairpin"][4], turner.tables()["hairpin"][4]) == pytest.approx(
        (1.25, 5.6)
    )
    assert changed.score("CAAAAG", "(....)") == pytest.approx(
        turner.score("CAAAAG", "(....)") - 4.35
    )
    assert "1.25" in changed.show("hairpin")


def test_commands(tmp_path):
    def run(*arguments):
        return CliRunner().invoke(command, list(map(str, arguments)))

    done = run("convert", "turner2004", "--to", "probabilistic", "-o", tmp_path / "turner.json")
    assert done.exit_code == 0
    assert "normalised globally" in done.stderr
    assert "Normalised globally" in run("show", tmp_path / "turner.json", "stack").stdout
    refused = run("convert", "turner2004", "--to", "contrafold", "-o", tmp_path / "weights")
    assert (refused.exit_code, (tmp_path / "weights").exists()) == (1, False)
    assert "did you mean 'stack'" in run("show", "turner2004", "stak").stderr
