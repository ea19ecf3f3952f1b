import copy
import gzip
import json
import math
import random
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from oracles.grammars import random_grammar, random_parameters
from rnagc.dsl.reader import parse, read_grammar
from rnagc.runtime.parameters import files
from rnagc.runtime.parameters.files import ModelFile, ModelFileError, read_model, write_model
from rnagc.runtime.parameters.named import as_arrays
from rnagc.runtime.parameters.scores import expand
from rnagc.runtime.parameters.temperature import at_temperature

VERSION_1 = Path(__file__).with_name("version1.json")
"""Never rewrite this file: every later release must open it as it is."""
SCHEMES = ["weights", "probabilistic", "thermodynamic"]


def check_round_trip(grammar, parameters, path):
    saved = ModelFile(grammar.source, parameters, "mea", 2.5, {"credit": "Zoë", "runs": [1, 2]})
    write_model(path, grammar, saved)
    loaded = read_model(path, read_grammar)
    assert loaded._replace(parameters=None) == saved._replace(parameters=None)
    assert loaded.parameters._replace(values=None) == parameters._replace(values=None)
    before, after = expand(grammar, parameters), expand(grammar, loaded.parameters)
    for name in grammar.tables:
        assert_allclose(after.tables[name], before.tables[name], rtol=0, atol=1e-13)
    for name in grammar.lengths:
        assert_allclose(after.length(name, 50), before.length(name, 50), rtol=0, atol=1e-13)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_round_trip(tied, drawn, scheme, tmp_path):
    parameters = drawn(tied, scheme=scheme, unknown="worst", temperature=20.0)
    check_round_trip(tied, parameters, tmp_path / "m.json.gz")


@pytest.mark.parametrize("seed", range(9))
def test_round_trip_on_random_grammars(seed, tmp_path):
    rng = np.random.default_rng(seed)
    grammar = parse(random_grammar(rng))
    parameters = random_parameters(grammar, rng)._replace(scheme=SCHEMES[seed % 3])
    check_round_trip(grammar, parameters, tmp_path / "m.json")


def test_probabilities_too_small_for_a_float_survive(ties, drawn, tmp_path):
    parameters = drawn(ties, scheme="probabilistic")
    values = {**parameters.values, "bonus": np.array(-2000.0)}
    check_round_trip(ties, parameters._replace(values=values), tmp_path / "m.json")


def test_writing_is_reproducible_and_whole(ties, drawn, tmp_path):
    one, two = tmp_path / "one.json.gz", tmp_path / "two.json.gz"
    model = ModelFile(ties.source, drawn(ties), provenance={"a": 1, "b": 2})
    write_model(one, ties, model)
    write_model(two, ties, model._replace(provenance={"b": 2, "a": 1}))
    for bad in (model._replace(gamma=math.nan), model._replace(provenance={"a": object()})):
        with pytest.raises(ModelFileError, match=r"one\.json\.gz: cannot write"):
            write_model(one, ties, bad)
    assert one.read_bytes() == two.read_bytes()
    assert json.loads(gzip.decompress(one.read_bytes()))["version"] == 1
    assert sorted(tmp_path.iterdir()) == [one, two]


def test_the_folders_of_the_source_stay_out_of_the_file(ties, drawn, tmp_path):
    source = ties.source._replace(files=(("/home/private/ties.rnag", ties.source.files[0][1]),))
    write_model(tmp_path / "m.json", ties, ModelFile(source, drawn(ties)))
    assert read_model(tmp_path / "m.json", lambda _: ties).source.files[0][0] == "ties.rnag"


def test_version_1_opens():
    model = read_model(VERSION_1, read_grammar)
    grammar = read_grammar(model.source)
    arrays = as_arrays(grammar, model.parameters)
    assert (model.decoder, model.gamma, model.parameters.unknown) == ("centroid", 2.0, "worst")
    assert arrays["stack"][2, 1, 0, 3] == arrays["stack"][3, 0, 1, 2] == pytest.approx(-2.1)
    assert arrays["triloop"][2, 0, 0, 1, 2] == pytest.approx(2.5)
    assert arrays["triloop"][0, 0, 0, 1, 2] == pytest.approx(5.4)
    assert arrays["bulge"][1:] == pytest.approx([0.6, 1.0, math.inf])
    assert arrays["joint"][1, 2] == pytest.approx(1.5)
    assert arrays["dangle"][4, 2, 1] == pytest.approx(-0.3)
    cold = as_arrays(grammar, at_temperature(model.parameters, 0))
    assert cold["hairpin"][3] == pytest.approx(4.91)
    assert cold["bulge"][1] == pytest.approx(0.52)


@pytest.fixture(scope="module")
def opened():
    return json.loads(VERSION_1.read_text()), read_grammar(
        read_model(VERSION_1, read_grammar).source
    )


def edited(document, keys, value):
    """A copy with one value replaced, or deleted if `value` is the ellipsis."""
    parent = document = copy.deepcopy(document)
    for key in keys[:-1]:
        parent = parent[key]
    if value is ...:
        del parent[keys[-1]]
    else:
        parent[keys[-1]] = value
    return json.dumps(document)


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        (["format"], "other", "not a model file"),
        (["version"], 2, "version 2.*upgrade"),
        (["gama"], 2, "did you mean 'gamma'"),
        (["gamma"], -1, "above 0"),
        (["unit"], "kJ/mol", "must be kcal/mol"),
        (["scheme"], ..., "lacks the key 'scheme'"),
        (["values", "stak"], 1, "did you mean 'stack'"),
        (["values", "stack"], ..., "lacks the table 'stack'"),
        (["values", "stack"], [1, 2], "must be an object"),
        (["values", "stack", "..|AU"], [1, 2], "must hold 6 numbers"),
        (["values", "stack", "..|AU"], ..., r"no value for stack\[AU\|AU\]"),
        (["values", "stack", "..|AA"], [0] * 6, r"no entry 'AU\|AA'"),
        (["values", "stack", "..AU"], [0] * 6, "stands twice"),
        (["values", "stack", "..|AU", 2], 9.0, "to which it is tied"),
        (["values", "joint", "1,."], [0] * 5, "no entry"),
        (["values", "hairpin", "3"], math.nan, "NaN"),
        (["values", "hairpin", "3"], 10**400, "infinity"),
        (["values", "hairpin", "3"], "5,4", "not a number"),
        (["values", "hairpin", "3"], True, "not a number"),
        (["values", "hairpin", "9"], 1.0, "no entry '9'"),
        (["values", "bulge", "3"], 1.0, "the architecture fixes"),
        (["architecture", "files", 0, "lines"], ["S ->"], "its architecture cannot be used"),
    ],
)
def test_damage_is_named(opened, keys, value, message, tmp_path):
    path = tmp_path / "bad.json"
    path.write_text(edited(opened[0], keys, value))
    with pytest.raises(ModelFileError, match=rf"bad\.json: .*{message}"):
        read_model(path, read_grammar if "architecture" in keys else lambda _: opened[1])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "line 1, column 1"),
        (b'{\n"format": }', "line 2"),
        (b'{"a": 1, "a": 2}', "stands twice"),
        (b"[" * 90_000, "nests too deeply"),
        (gzip.compress(b"{}" * 99)[:-9], "cannot read"),
        (gzip.compress(b" " * 1_000_000), "at most 100,000 characters"),
    ],
    ids=["empty", "syntax", "repeat", "deep", "cut", "bomb"],
)
def test_damaged_json_and_gzip(content, message, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MOST_CHARACTERS", 100_000)
    (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(ModelFileError, match=rf"bad\.json.*{message}"):
        read_model(tmp_path / "bad.json", read_grammar)


def test_random_damage_is_refused_or_leaves_a_usable_model(opened, tmp_path):
    document, grammar = opened
    rng, path, refused = random.Random(0), tmp_path / "bad.json", 0
    junk = [..., None, True, -1, 0, 1e308, "", "never", "é", [], [[]], {}, {"columns": ""}, {"": 1}]
    for _ in range(400):
        keys = rng.choice([[], ["values"], ["thermal"]])
        node = document[keys[0]] if keys else document
        while isinstance(node, dict | list) and node and (not keys or rng.random() < 0.8):
            keys.append(rng.choice(list(node) if isinstance(node, dict) else range(len(node))))
            node = node[keys[-1]]
        path.write_text(edited(document, keys, rng.choice(junk)))
        try:
            scores = expand(grammar, read_model(path, lambda _: grammar).parameters)
        except ModelFileError:
            refused += 1
        else:
            assert all((table < np.inf).all() for table in scores.tables.values())
    assert refused > 200
