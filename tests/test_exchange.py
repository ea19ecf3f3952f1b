"""ViennaRNA's and CONTRAfold's parameter files, checked without kernels."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
import RNA
from builtin import JUNCTIONS, changed, energies, grammar, random_parameters, transitions, vienna

from oracles import reference
from rnagc.dsl.errors import Error
from rnagc.dsl.source import BUILT_IN
from rnagc.runtime.exchange import contrafold, recognise
from rnagc.runtime.exchange.common import ExportError
from rnagc.runtime.exchange.vienna import read_par, write_par
from rnagc.runtime.parameters.files import read_model
from rnagc.runtime.parameters.scores import expand
from rnagc.runtime.parameters.temperature import at_temperature

HEADER = "## RNAfold parameter file v2.0\n"


def read_text(tmp_path, text, base="turner2004"):
    (tmp_path / "x.par").write_bytes(text.encode())
    return read_par(tmp_path / "x.par", grammar("nearest_neighbor"), base and energies(base))


def assert_same(left, right):
    assert left.values.keys() == right.values.keys()
    for name, values in left.values.items():
        live = np.isfinite(values) | np.isfinite(right.values[name])
        if name in ("hairpin", "bulge", "interior"):
            live[: {"hairpin": 3, "bulge": 1, "interior": 4}[name]] = False
        np.testing.assert_allclose(values[live], right.values[name][live], atol=1e-9, err_msg=name)


def best(name, parameters, sequence):
    result = reference.evaluate(grammar(name), expand(grammar(name), parameters), sequence)
    return parameters.to_score(result.best)


def test_shipped_energies_are_what_the_script_makes(tmp_path):
    script = runpy.run_path(str(Path(__file__).parents[1] / "scripts/remake_energies.py"))
    script["remake"](tmp_path)
    for name in script["SETS"]:
        made = read_model(tmp_path / f"{name}.json.gz", lambda _: grammar("nearest_neighbor"))
        assert_same(at_temperature(made.parameters, 50), at_temperature(energies(name), 50))
        shipped = BUILT_IN / f"{name}.json.gz"
        assert read_model(shipped, lambda _: grammar("nearest_neighbor")).source == made.source


def test_a_saved_file_means_minus_50_by_def(tmp_path):
    with vienna():
        RNA.params_save(str(tmp_path / "saved.par"))
    text = (tmp_path / "saved.par").read_text()
    assert "DEF" in text
    assert recognise(text[:2000]) == "vienna"
    assert_same(read_text(tmp_path, text, base=None), energies("turner2004"))
    untidy = "\ufeff" + text.replace("internal", "interior").replace("\n", "\r\n")
    assert_same(read_text(tmp_path, untidy, base=None), energies("turner2004"))


def test_a_partial_file_is_laid_over_turner_2004(tmp_path):
    text = HEADER + (
        "# Tetraloops\nCGCAAG -100 0 /* the first of two counts */\nCGCAAG 900 0\n\n"
        "# hairpin\nINF INF INF * 300 310 "
        + "x " * 25
        + "\n\n# ML_params\n-10 0 -50 0 -20 0\n#END\n"
    )
    parameters = read_text(tmp_path, text)
    with vienna(text) as mfe:
        for sequence in [*JUNCTIONS[:2], "GGGGC" + "A" * 12 + "GCCCC"]:
            assert best("nearest_neighbor", parameters, sequence) == pytest.approx(mfe(sequence))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "x.par: the file has no section"),
        ("# stak\n1 2\n", "x.par:2: there is no section called 'stak'"),
        ("\n# stack\n1 2 3\n", "x.par:3: section stack must hold 49 values, but has 3"),
        ("# NINIO\n60\n3.2 300\n", "x.par:4: '3.2' is not a whole number"),
        ("# NINIO\n/* m\n60 320 300\n", "x.par:3: this comment is never closed"),
        ("# Triloops\nCAACGG 1 2\n", "x.par:3: a line of Triloops must hold 5 letters"),
        ("## RNAfold parameter file\n", "x.par:2: only version 2.0"),
    ],
)
def test_a_bad_par_file_gets_line_and_cause(tmp_path, text, message):
    with pytest.raises(Error, match=re.escape(message)):
        read_text(tmp_path, HEADER + text)


def test_a_partial_file_needs_a_base(tmp_path):
    with pytest.raises(Error, match="section stack is missing"):
        read_text(tmp_path, HEADER + "# NINIO\n60 320 300\n", base=None)


@pytest.mark.parametrize("name", ["turner2004", "andronescu2007"])
def test_an_exported_file_keeps_energies_and_enthalpies(tmp_path, name):
    write_par(tmp_path / "out.par", grammar("nearest_neighbor"), energies(name))
    again = read_text(tmp_path, (tmp_path / "out.par").read_text(), base=None)
    assert_same(at_temperature(again, 70), at_temperature(energies(name), 70))


def test_export_refuses_what_vienna_cannot_express(tmp_path):
    turner, path = energies("turner2004"), tmp_path / "out.par"
    for amounts, message in [
        ({"base": np.arange(4.0)}, "base"),
        ({"mismatch_exterior": -3.0}, "mismatch_exterior"),
        ({"asymmetry": np.arange(29.0) ** 2}, "asymmetry"),
        ({"hairpin.tail": 1.0}, "hairpin.tail"),
        ({"S.1": 0.5}, "transitions"),
    ]:
        with pytest.raises(ExportError, match=message):
            write_par(path, grammar("nearest_neighbor"), changed(turner, **amounts))
    with pytest.raises(ExportError, match="those of basic differ"):
        write_par(path, grammar("basic"), random_parameters(grammar("basic"), 0))
    assert not path.exists()


def test_tied_weights_export_exactly(tmp_path):
    tied = grammar("contrafold_tied")
    # Every structure ends in `S -> empty` once, and a file has no constant term.
    parameters = random_parameters(tied, 1, frozen={"S.3"})
    contrafold.write_weights(tmp_path / "out", tied, parameters)
    assert recognise((tmp_path / "out").read_text()[:2000]) == "contrafold"
    again = contrafold.read_weights(tmp_path / "out", grammar("contrafold"))
    for sequence in JUNCTIONS[:2]:
        ours = reference.evaluate(tied, expand(tied, parameters), sequence)
        free = grammar("contrafold")
        theirs = reference.evaluate(free, expand(free, again), sequence)
        assert theirs.log_partition == pytest.approx(ours.log_partition, abs=1e-6)
        np.testing.assert_allclose(theirs.pair_probabilities, ours.pair_probabilities, atol=1e-6)


def test_export_refuses_what_contrafold_cannot_express(tmp_path):
    free = grammar("contrafold")
    parameters = random_parameters(free, 2, frozen=transitions(free))
    with pytest.raises(ExportError, match=r"stack.*contrafold_tied"):
        contrafold.write_weights(tmp_path / "out", free, parameters)
    assert not (tmp_path / "out").exists()


def test_weight_names_are_contrafolds_own(tmp_path, shared):
    original = shared / "reference" / "EternaFoldParams.v1"
    parameters = contrafold.read_weights(original, grammar("contrafold"))
    contrafold.write_weights(tmp_path / "out", grammar("contrafold"), parameters)
    assert (tmp_path / "out").read_text().split()[::2] == original.read_text().split()[::2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("base_pair_AU 1\nhelix_length_at_least_3 0\n", "w:2: CONTRAfold's model has no weight"),
        ("base_pair_AU 1\n\nbase_pair_AU 2\n", "w:3: base_pair_AU stands twice"),
        ("base_pair_AU 0,5\n", "w:1: '0,5' is not a number"),
        ("base_pair_AU nan\n", "w:1: 'nan' is not a finite number"),
        ("base_pair_AU\n", "w:1: a line must hold a name and a weight"),
        ("base_pair_AA 0\n", "w: 707 of the 708 weights are missing, from base_pair_AC"),
    ],
)
def test_a_bad_weight_file_gets_line_and_cause(tmp_path, text, message):
    (tmp_path / "w").write_text(text)
    with pytest.raises(Error, match=re.escape(message)):
        contrafold.read_weights(tmp_path / "w", grammar("contrafold"))


@pytest.mark.parametrize(
    "head", ['{"format": "rnagc model"}', "# stack\narchitecture mine\n", ">name\nACGU\n", ""]
)
def test_other_files_are_not_recognised(head):
    assert recognise(head) is None
