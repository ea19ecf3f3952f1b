"""`rnagc compile`, and the modules that it writes."""

import ast
import shutil
import sys
import tomllib
from pathlib import Path

import pytest
from running import TRNA, invoke, spawn

import rnagc
from rnagc.runtime.compiled import load_compiled
from rnagc.runtime.loading import built_in_architectures

NUSSINOV = built_in_architectures()["nussinov"].read_text()


@pytest.fixture(scope="module")
def model():
    return rnagc.load("nussinov").with_values({"pair": {"GC": 2.5, "CG": 2.5, "AU": 1.0}})


@pytest.fixture
def module(tmp_path, model):
    model.save(tmp_path / "values.json")
    result = invoke("compile", "nussinov", "--params", tmp_path / "values.json", "-o", tmp_path)
    assert result.exit_code == 0, result.stderr
    return Path(result.stdout.strip())


def python(code, **changes):
    return spawn("-c", code, command=[sys.executable], **changes)


def test_a_moved_module_needs_no_compiler_cache_or_parser(tmp_path, module, model):
    shutil.move(module, tmp_path / "elsewhere/nussinov")
    uses = f"""[
        model.fold("{TRNA}"), model.fold("{TRNA}", "mea"), model.fold("GGGAAACCC", "centroid"),
        model.fold("{TRNA}", shape=[0.1] * 76), model.ensemble("G" * 400 + "C" * 400).log_partition
    ]"""
    result = python(
        "import sys; sys.modules.update(textx=None, jinja2=None, scipy=None); import nussinov\n"
        f"model = nussinov.load({str(tmp_path / 'values.json')!r}); print({uses})\n"
        f"model = nussinov.load(); print({uses})",
        PYTHONPATH=tmp_path / "elsewhere",
        RNAGC_CACHE=tmp_path / "cache",
        CC="absent",
    )
    assert result.stdout == f"{eval(uses)}\n" * 2, result.stderr
    assert not (tmp_path / "cache").exists()


def test_on_another_cpu_a_module_rebuilds_or_explains(tmp_path, module, model):
    code = (
        "from rnagc.codegen import toolchain; toolchain.cpu_features = lambda: 'another'\n"
        "import nussinov; print(nussinov.load().score('GAAAC', '(...)'))"
    )
    places = {"PYTHONPATH": tmp_path, "RNAGC_CACHE": tmp_path / "cache"}
    assert "another CPU" in python(code, **places, CC="absent").stderr
    assert python(code, **places).stdout == f"{model.score('GAAAC', '(...)')}\n"


def test_values_must_fit(tmp_path, module):
    with pytest.raises(rnagc.Error, match="table"):
        load_compiled(module, "turner2004", None)
    assert invoke("compile", "nussinov", "--params", "turner2004", "-o", tmp_path / "x").exit_code
    assert not (tmp_path / "x").exists()


def test_only_its_own_files_are_replaced(tmp_path, module):
    rnagc.compile("nussinov", tmp_path)
    assert load_compiled(module, None, None).fold(TRNA).score == 0
    for folder, file in (("nussinov", "notes"), ("nussinov", "__init__.py"), ("other", "notes")):
        (path := tmp_path / folder / file).parent.mkdir(exist_ok=True)
        path.write_text("mine")
        for project in (False, True):
            with pytest.raises(rnagc.Error, match="in the way"):
                rnagc.compile("nussinov", tmp_path, name=folder, project=project)
        assert path.read_text() == "mine"
        path.unlink()


def test_a_failed_build_writes_nothing(tmp_path):
    output = tmp_path / "out"
    result = spawn("compile", "nussinov", "-o", output, RNAGC_CACHE=tmp_path, CC="absent")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert not list(output.iterdir())


@pytest.mark.parametrize("name", ["class", "random", "numpy", "rnagc", "../up", "__main__", "a-b"])
def test_names_that_would_break_are_refused(tmp_path, name):
    with pytest.raises(rnagc.Error, match="--name"):
        rnagc.compile("nussinov", tmp_path, name=name)
    assert not list(tmp_path.iterdir())


def test_comments_stay_text_and_a_project_keeps_its_owners_files(tmp_path):
    comment = "\"\"\" ''' */ {{ 1 / 0 }} \\N é \\"
    (path := tmp_path / "a.rnag").write_text(f"# {comment}\n{NUSSINOV}", encoding="utf-8")
    project = rnagc.compile(path, tmp_path, project=True)
    tree = ast.parse((project / "src/nussinov/__init__.py").read_text())
    (description,) = (x.value.value for x in tree.body if isinstance(x, ast.AnnAssign))
    assert description.startswith(comment)
    assert tomllib.loads((project / "pyproject.toml").read_text())["project"]["name"] == "nussinov"
    (project / "pyproject.toml").write_text("edited")
    rnagc.compile(path, tmp_path, project=True)
    assert (project / "pyproject.toml").read_text() == "edited"


def test_a_name_that_is_both_model_and_architecture_keeps_its_values(tmp_path):
    saved = rnagc.load(rnagc.compile("g6", tmp_path) / "model.json.gz")
    assert saved.fold("GGGGAAAACCCC") == rnagc.load("g6").fold("GGGGAAAACCCC")
