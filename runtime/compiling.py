"""Writing an architecture as a Python package that brings its kernels with it."""

from __future__ import annotations

import hashlib
import json
import keyword
import re
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

from rnagc import __version__
from rnagc.codegen.kernels import C_FILE, Kernels, kernels_of
from rnagc.codegen.paths import TEMPLATES
from rnagc.codegen.render import environment
from rnagc.codegen.toolchain import Variant
from rnagc.dsl.errors import Error
from rnagc.runtime.batch import thread_count
from rnagc.runtime.compiled import KERNELS, MODEL
from rnagc.runtime.decoders import decoder_engine
from rnagc.runtime.formats.streams import StrPath
from rnagc.runtime.loading import (
    Constants,
    architecture_source,
    find_architecture,
    load,
    load_parameters,
)
from rnagc.runtime.model import Model

_MANIFEST = "rnagc-manifest.json"
_NEEDED = """Bio cffi click cloudpickle dask distributed jinja2 markupsafe matplotlib numpy pip
arpeggio platformdirs pycparser rnagc scipy setuptools sitecustomize textx tqdm usercustomize"""
"""A module of one of these names would hide something that it needs."""


class CompileError(Error):
    """A module cannot have that name, or be written in that place."""


def compile(
    architecture: StrPath,
    folder: StrPath = ".",
    *,
    parameters: StrPath | None = None,
    constants: Constants | None = None,
    name: str | None = None,
    project: bool = False,
) -> Path:
    """Write the package `folder/name`, whole or not at all, and return its path.

    It is named after the architecture by default. Its values are those of `parameters`, or of the
    model that `architecture` names, or else zero. With `project`, it is one that pip can install.
    """
    if parameters is None:
        # A built-in name may mean both. Constants can be set only for the architecture.
        model = load(
            find_architecture(architecture) if constants else architecture, constants=constants
        )
    else:
        model = load_parameters(architecture_source(architecture, constants), parameters)
    name = _module_name(name or model.grammar.name)
    target = Path(folder, name)
    module = target / "src" / name if project else target
    try:
        if project and not (module / _MANIFEST).exists():
            with _replacing(target, ours=False) as new:
                _write_module(new / "src" / name, name, model)
                _render("project.toml.j2", new / "pyproject.toml", name, model)
        else:  # the rest of a project is its owner's
            with _replacing(module, ours=True) as new:
                _write_module(new, name, model)
    except OSError as error:
        raise CompileError(f"{target}: cannot write: {error.strerror or error}") from None
    return target


def _module_name(name: str) -> str:
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name) or keyword.iskeyword(name):
        fault = "cannot name a Python module"
    elif name in sys.stdlib_module_names or name in _NEEDED.split():
        fault = "would hide the Python module of that name"
    else:
        return name
    raise CompileError(f"{name!r} {fault}; choose another with --name (name= in Python)")


def _write_module(module: Path, name: str, model: Model) -> None:
    (module / "c").mkdir(parents=True)
    kernels = kernels_of(model.grammar.source)
    for entry in _build(kernels, kernels_of(model.grammar.source, stacks=True)):
        shutil.copytree(entry, module / KERNELS / entry.name)
    for file in (kernels.folder / C_FILE, *TEMPLATES.glob("*.h")):
        shutil.copyfile(file, module / "c" / file.name)
    model.save(module / MODEL)
    _render("module.py.j2", module / "__init__.py", name, model)
    (module / "py.typed").touch()
    manifest = {"rnagc": __version__, "files": _contents(module)}
    (module / _MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")


def _build(*architectures: Kernels) -> set[Path]:
    """The cache entries of every kernel that any use of the model can ask for."""
    wanted = [(kernels, variant) for kernels in architectures for variant in get_args(Variant)]
    wanted += [(decoder_engine().kernels, variant) for variant in ("best32", "best64")]
    pool = ThreadPoolExecutor(thread_count(None))
    try:
        return set().union(*pool.map(lambda job: job[0].entries([job[1]]), wanted))
    finally:
        pool.shutdown(cancel_futures=True)


def _render(template: str, path: Path, name: str, model: Model) -> None:
    # The name is an identifier. All else that a user wrote goes in as a literal.
    text = (environment().get_template(template)).render(
        name=name,
        version=__version__,
        scheme=model.scheme,
        unit=model.unit,
        description=ascii(model.grammar.description),
    )
    path.write_text(text, encoding="utf-8")


@contextmanager
def _replacing(target: Path, ours: bool) -> Iterator[Path]:
    """A new folder that becomes `target`, which must be absent, empty or, if `ours`, our module."""
    shown, target = target, target.resolve()

    def make_sure() -> None:
        if target.exists() and (foreign := _foreign(target, ours)):
            raise CompileError(f"{shown} is in the way: {foreign}; move it, or write elsewhere")

    make_sure()
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".rnagc-", dir=target.parent) as private:
        new, old = Path(private, "new"), Path(private, "old")
        yield new
        make_sure()  # again, as a build takes a while
        try:
            if target.exists():
                target.rename(old)
            new.rename(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)


def _foreign(folder: Path, ours: bool) -> str | None:
    """What would be lost with the folder."""
    if not folder.is_dir():
        return "it is not a folder"
    if not any(folder.iterdir()):
        return None
    if not ours:
        return "it is not a project that rnagc wrote"
    try:
        written = dict(json.loads((folder / _MANIFEST).read_bytes())["files"])
    except (OSError, ValueError, LookupError, TypeError):
        return "it is not a module that rnagc wrote"
    for file, checksum in _contents(folder).items():
        if file not in written or (written[file] != checksum and not file.startswith(KERNELS)):
            return f"{file} in it was added or changed since rnagc wrote it"
    return None


def _contents(folder: Path) -> dict[str, str]:
    files = (file.relative_to(folder) for file in sorted(folder.rglob("*")) if file.is_file())
    return {
        file.as_posix(): hashlib.sha256((folder / file).read_bytes()).hexdigest()
        for file in files
        if "__pycache__" not in file.parts and file.as_posix() != _MANIFEST
    }
