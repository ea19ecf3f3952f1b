import math

import numpy as np
import pytest

from rnagc.runtime.parameters.named import as_arrays, as_text, with_values
from rnagc.runtime.parameters.values import ParameterError, zero_parameters

A, C, G, U = range(4)


@pytest.mark.parametrize(
    ("scheme", "weight"),
    [("weights", 0.25), ("probabilistic", math.log(0.25)), ("thermodynamic", -0.25 / 0.61632078)],
)
def test_values_are_set_and_shown_in_the_unit_of_the_scheme(ties, scheme, weight):
    zero = zero_parameters(ties)._replace(scheme=scheme)
    changes = {"stack": {"gc | at": 0.25}, "S.1": 0.25, "joint": {(1, 2): 0.25}, "gap": {3: 0.25}}
    changed = with_values(ties, zero, changes)
    v, arrays = changed.values, as_arrays(ties, changed)
    found = [
        v["stack"][G, C, A, U],
        v["stack"][U, A, C, G],
        v["S.1"],
        v["joint"][2, 1],
        v["gap"][3],
    ]
    assert found == pytest.approx([weight] * 5)
    assert np.count_nonzero(v["stack"]) == 2 and not zero.values["stack"].any()
    assert arrays["stack"][U, A, C, G] == pytest.approx(0.25)
    assert np.isnan(arrays["stack"][A, A, C, G]) and np.isnan(arrays["gap"][0])


def test_one_number_sets_the_free_entries_and_none_unlists(ties):
    changes = {"terminal": 2, "triloop": {"GAA|GC": None, "UUU|CG": 3}}
    arrays = as_arrays(ties, with_values(ties, zero_parameters(ties), changes | {"base": 1}))
    assert (arrays["terminal"][G, U], arrays["terminal"][G, C]) == (2, 0)
    assert (arrays["triloop"][G, A, A, G, C], arrays["triloop"][U, U, U, C, G]) == (1, 3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"pairs": 1}, "unknown table 'pairs'; did you mean 'pair'"),
        ({"mixed": 1}, "defined from other tables"),
        ({"pair": {"AA": 1}}, "no entry 'AA'.*canonical"),
        ({"pair": {"GCC": 1}}, "no entry 'GCC'"),
        ({"pair": {"..": 1}}, "no entry"),
        ({"base": {"$": 1}}, "no entry"),
        ({"hairpin": {2: 1}}, "from 3 to 8"),
        ({"terminal": {"GC": 1}}, r"fixes terminal\[GC\]"),
        ({"terminal": {"AU": 1, "GU": 2}}, "are tied"),
        ({"bonus": math.nan}, "not a valid value"),
        ({"bonus": math.inf}, "not a valid value"),
        ({"base": {"A": "1"}}, "not a valid value"),
        ({"base": {"A": None}}, "not a valid value"),
    ],
)
def test_mistakes_are_named(ties, changes, message):
    with pytest.raises(ParameterError, match=message):
        with_values(ties, zero_parameters(ties), changes)


def test_text(ties):
    changes = {"pair": {"GC": 1.5}, "dangle": {"AGC": -2}, "bonus": 3}
    parameters = with_values(ties, zero_parameters(ties), changes)
    lines = [line.split() for line in as_text(ties, parameters).splitlines()]
    start = lines.index(["pair[a", "b]"])
    assert lines[start + 1 : start + 3] == [
        ["AU", "CG", "GC", "GU", "UA", "UG"],
        ["0", "0", "1.5", "0", "0", "0"],
    ]
    assert [".GC", "-2", "0", "0", "0", "0"] in lines
    assert ["bonus", "3"] in lines and ["GAA|GC", "0"] in lines
    assert "4.5" in as_text(ties, parameters, ["mixed"])
