"""The built-in architectures through their kernels, against outside answers and brute force."""

import csv
import gzip
from collections import defaultdict

import numpy as np
import pytest
import RNA
from builtin import (
    ARCHITECTURES,
    JUNCTIONS,
    changed,
    energies,
    grammar,
    random_parameters,
    random_sequences,
    vienna,
)

import rnagc
from oracles import brute, reference
from rnagc.runtime.exchange.contrafold import read_weights
from rnagc.runtime.exchange.vienna import read_par, write_par
from rnagc.runtime.formats import read
from rnagc.runtime.parameters.scores import expand
from rnagc.runtime.parameters.values import Parameters, zero_parameters

# What the reference files call each transition and table
G6 = {
    **{("S", "LS"): "S.1", ("S", "L"): "S.2", ("L", "pair"): "L.1", ("L", "single"): "L.2"},
    **{("F", "pair"): "F.1", ("F", "LS"): "F.2", "single": "base"},
}
BASIC = {
    **{("S", "single"): "S.1", ("S", "helix"): "S.2", ("S", "end"): "S.3"},
    **{("F0", "continue"): "F0.1", ("F0", "lone"): "F0.2"},
    **{("F5", "continue"): "F5.1", ("F5", "last"): "F5.2"},
    **{("P", "hairpin"): "P.1", ("P", "bulge_left"): "@bulge", ("P", "bulge_right"): "@bulge"},
    **{("P", "interior"): "P.4", ("P", "multi"): "P.5", ("M", "M1_M"): "M.1", ("M", "R"): "M.2"},
    **{("M1", "single"): "M1.1", ("M1", "helix"): "M1.2", ("R", "single"): "R.1"},
    **{("R", "M1"): "R.2", "hairpin_length": "hairpin", "bulge_length": "bulge"},
    "interior_left_right": "interior",
}


def rows(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as stream:
        return list(csv.DictReader(stream, delimiter="\t"))


def tornado_parameters(name, folder):
    names = {"g6": G6, "basic": BASIC}[name]
    values = {
        x: np.full(v.shape, -np.inf) for x, v in zero_parameters(grammar(name)).values.items()
    }
    for row in rows(folder / f"{name}.params.tsv"):
        table, event, weight = row["table"], row["event"], np.log(float(row["probability"]))
        if (table, event) in names:
            values[names[table, event]][()] = weight
        elif table != "M2":  # a rule of one alternative, which `P -> M1 M` spells out
            index = map(int, event.split(",")) if event[0].isdigit() else map("ACGU".index, event)
            values[names.get(table, table)][tuple(index)] = weight
    return Parameters("probabilistic", values)


@pytest.mark.parametrize(
    ("name", "weights"),
    [
        ("g6", None),
        ("basic", None),
        ("contrafold", "contrafold.params.complementary"),
        ("eternafold", "EternaFoldParams.v1"),
    ],
)
def test_gives_the_reference_answers(shared, name, weights):
    folder = shared / "reference"
    if weights:
        architecture = grammar("contrafold")
        model = rnagc.Model(architecture, read_weights(folder / weights, architecture))
        best, total = "viterbi_score", "logZ"
    else:
        model = rnagc.Model(grammar(name), tornado_parameters(name, folder))
        best, total = "float64_cyk_logp", "float64_inside_logp"
    sequences = {record.name: record.sequence for record in read(folder / "seqs30.fa")}
    listed = defaultdict(dict)
    for row in rows(folder / f"{name}.bpp.tsv.gz"):
        listed[row["name"]][int(row["i"]) - 1, int(row["j"]) - 1] = float(row["p"])
    answers = rows(folder / f"{name}.scores.tsv")
    assert len(answers) == 30
    for row in answers:
        sequence, pairs = sequences[row["name"]], listed[row["name"]]
        ensemble = model.ensemble(sequence)
        assert model.fold(sequence, decoder="best").score == pytest.approx(
            float(row[best]), abs=1e-4
        )
        assert ensemble.log_partition == pytest.approx(float(row[total]), abs=1e-4)
        probabilities = np.triu(ensemble.pair_probabilities)
        places = tuple(np.array(list(pairs)).T)
        np.testing.assert_allclose(probabilities[places], list(pairs.values()), rtol=0, atol=1e-4)
        probabilities[places] = 0
        assert probabilities.max() < 1e-3 + 1e-4  # the files list pairs above 1e-3


def assert_same_mfe(model, mfe, count):
    for sequence in [*JUNCTIONS, *random_sequences(count, 10, 130)]:
        score = model.fold(sequence, decoder="best").score
        assert score == pytest.approx(mfe(sequence), abs=1e-3), sequence


@pytest.mark.parametrize(
    ("name", "celsius"),
    [("turner1999", 37), ("andronescu2007", 37), ("turner2004", 25), ("turner2004", 60)],
)
def test_gives_viennas_mfe(name, celsius):
    with vienna(getattr(RNA, f"parameter_set_rna_{name}"), celsius) as mfe:
        assert_same_mfe(rnagc.load(name, temperature=celsius), mfe, 200)


def test_gives_viennas_mfe_with_a_partial_file(shared):
    path, architecture = shared / "data/formats/special_hairpins.par", grammar("nearest_neighbor")
    model = rnagc.Model(architecture, read_par(path, architecture, energies("turner2004")))
    with vienna(path.read_text()) as mfe:
        assert_same_mfe(model, mfe, 60)


def test_vienna_finds_the_same_mfe_with_an_exported_file(tmp_path):
    architecture, turner = grammar("nearest_neighbor"), energies("turner2004")
    # In kcal/mol: transitions, which the file must fold into its tables, and a multiloop mismatch
    # above zero, which ViennaRNA would cut off.
    kcal = {rule.transition: -0.2 * (k % 7) for k, rule in enumerate(architecture.rules["P"])}
    kcal |= {"P.1": 0.4, "mismatch_multi": 1.0, "multi_branch": -2.0}
    kcal |= {"multi_closing": -4.0, "asymmetry_2x3": -1.0}
    parameters = changed(turner, **{name: turner.to_log_weight(x) for name, x in kcal.items()})
    write_par(tmp_path / "out.par", architecture, parameters)
    with vienna((tmp_path / "out.par").read_text()) as mfe:
        assert_same_mfe(rnagc.Model(architecture, parameters), mfe, 60)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_equals_brute_force(name):
    architecture = grammar(name)
    parameters = random_parameters(architecture, seed=3)
    model, scores = rnagc.Model(architecture, parameters), expand(architecture, parameters)
    size = 15 if architecture.pairs == "canonical" and name != "nussinov" else 10
    # Multiloops and long interior loops need more than enumeration can reach.
    cases = [(brute.summary, x) for x in ("A", "GCNUC", "GGGAUCGGGCUCUCC"[:size])]
    for oracle, sequence in [*cases, (reference.evaluate, JUNCTIONS[2][:22])]:
        expected, ensemble = oracle(architecture, scores, sequence), model.ensemble(sequence)
        assert model.fold(sequence, decoder="best").score == pytest.approx(expected.best, abs=1e-4)
        assert ensemble.log_partition == pytest.approx(expected.log_partition, abs=1e-4)
        np.testing.assert_allclose(
            ensemble.pair_probabilities, expected.pair_probabilities, rtol=0, atol=1e-4
        )
