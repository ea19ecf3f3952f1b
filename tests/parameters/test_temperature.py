import numpy as np
import pytest
import RNA
from numpy.testing import assert_allclose

from rnagc.dsl.reader import parse
from rnagc.runtime.parameters.files import ModelFile, read_model, write_model
from rnagc.runtime.parameters.named import with_values
from rnagc.runtime.parameters.scores import expand
from rnagc.runtime.parameters.temperature import at_temperature, from_enthalpies
from rnagc.runtime.parameters.values import ParameterError, Thermal, zero_parameters

LOOPS = """architecture loops
length hairpin 3..30 tail log
length asymmetry 0..28
S -> (a x{3..} b) : hairpin[len(x)] | x{0..28} : asymmetry[len(x)]
"""


@pytest.fixture(scope="module")
def loops():
    return parse(LOOPS)


@pytest.fixture(scope="module")
def turner(tmp_path_factory):
    """Two tables of Turner 2004, from the numbers that ViennaRNA writes."""
    path = tmp_path_factory.mktemp("par") / "turner.par"
    RNA.params_load_RNA_Turner2004()
    RNA.params_save(str(path))

    def section(name):
        text = path.read_text().split(f"# {name}\n")[1].split("#")[0].split("*/")[-1]
        return np.array([float(word) for word in text.split()]) / 100

    step, step_enthalpy, most = section("NINIO")
    nothing = Thermal(np.array(0.0), np.array(0.0))
    tables = {
        "hairpin": Thermal(section("hairpin"), section("hairpin_enthalpies")),
        "hairpin.tail": Thermal(np.array(1.07856), np.array(0.0)),
        "asymmetry": Thermal(np.full(29, step), np.full(29, step_enthalpy), most, np.arange(29.0)),
        "S.1": nothing,
        "S.2": nothing,
    }
    return from_enthalpies(tables, resolution=0.01)


@pytest.mark.parametrize("celsius", [-10, 0, 25, 37, 37.5, 60, 99.9])
def test_energies_equal_viennarna_after_a_file_round_trip(loops, turner, celsius, tmp_path):
    path = tmp_path / "model.json"
    write_model(path, loops, ModelFile(loops.source, at_temperature(turner, 50)))
    parameters = at_temperature(read_model(path, lambda _: loops).parameters, celsius)
    scores = expand(loops, parameters)
    details = RNA.md(temperature=celsius)
    vienna = RNA.param(details)
    assert parameters.rt == pytest.approx(RNA.exp_param(details).kT / 1000, rel=1e-12)
    asymmetry = [min(300, n * vienna.ninio[2]) for n in range(29)]
    assert_allclose(100 * parameters.to_score(scores.length("asymmetry", 29)), asymmetry, atol=1e-9)

    sizes = range(5, 400)
    hairpins = [RNA.fold_compound(f"G{'A' * n}C", details, RNA.OPTION_EVAL_ONLY) for n in sizes]
    theirs = np.array([fc.eval_hp_loop(1, fc.length) for fc in hairpins])
    ours = 100 * parameters.to_score(scores.length("hairpin", 400))
    assert_allclose(ours[3:31], vienna.hairpin[3:31], atol=1e-9)
    assert_allclose(ours[5:] - ours[5], theirs - theirs[0], atol=1e-9)


def test_a_ceiling_applies_after_rescaling():
    thermal = Thermal(np.array([0.2, np.inf, np.nan]), np.array([-3.0, np.inf, np.nan]), 0.0)
    parameters = from_enthalpies({"dangle": thermal}, resolution=0.01)
    assert_allclose(parameters.to_score(parameters.values["dangle"]), [0, np.inf, np.nan])
    cold = at_temperature(parameters, 0)
    assert_allclose(cold.to_score(cold.values["dangle"]), [-0.18, np.inf, np.nan])


def test_refusals(loops, turner):
    with pytest.raises(ParameterError, match="only a thermodynamic model"):
        at_temperature(zero_parameters(loops), 25)
    edited = with_values(loops, turner, {"hairpin": {3: 5.0}})
    assert at_temperature(edited, 37) is edited
    with pytest.raises(ParameterError, match="no enthalpies"):
        at_temperature(edited, 25)
    for celsius in (-273.15, float("nan"), float("inf")):
        with pytest.raises(ParameterError, match="absolute zero"):
            at_temperature(turner, celsius)


def test_an_edit_that_the_enthalpies_would_undo_is_refused(loops, turner, tmp_path):
    path = tmp_path / "model.json"
    write_model(path, loops, ModelFile(loops.source, turner))
    path.write_text(path.read_text().replace('"2": 1.2,', '"2": 1.3,', 1))
    with pytest.raises(ParameterError, match=r"asymmetry\[2\] is 1.3, but"):
        read_model(path, lambda _: loops)
