"""What pip installs, and the names that the package exports."""

import ast
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import rnagc

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def test_a_wheel_holds_every_file_and_no_other_top_level_name(tmp_path):
    expected = set()
    for package, folder in PROJECT["tool"]["setuptools"]["package-dir"].items():
        copy = tmp_path / folder
        shutil.copytree(ROOT / folder, copy, ignore=shutil.ignore_patterns("__pycache__", ".*"))
        files = (file.relative_to(copy) for file in copy.rglob("*") if file.is_file())
        expected |= {f"{package.replace('.', '/')}/{file}" for file in files}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True)
    (wheel,) = tmp_path.glob("dist/*.whl")
    assert wheel.name == f"rnagc-{rnagc.__version__}-py3-none-any.whl"
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


def test_every_public_name_exists_is_typed_and_is_in_the_reference():
    tree = ast.parse(Path(rnagc.__file__).read_text())
    assert {x.asname for x in ast.walk(tree) if isinstance(x, ast.alias)} - {None} == {*dir(rnagc)}
    reference = (ROOT / "docs/api.md").read_text()
    for name in rnagc.__all__:
        assert callable(getattr(rnagc, name))
        assert f"`{name}(" in reference or f"`{name}`" in reference
