"""Names and files to models."""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import numpy as np

from rnagc import __version__
from rnagc.codegen.cache import digest, digest_files, entry
from rnagc.codegen.kernels import kernels_of
from rnagc.dsl.errors import Error
from rnagc.dsl.grammar import Grammar, Source
from rnagc.dsl.source import BUILT_IN, load_source
from rnagc.runtime.exchange import recognise
from rnagc.runtime.formats.streams import StrPath, open_input
from rnagc.runtime.model import Model
from rnagc.runtime.parameters.files import ModelFile, read_model
from rnagc.runtime.parameters.temperature import at_temperature
from rnagc.runtime.parameters.values import zero_parameters

DEFAULT_MODEL = "refined"
DEFAULT_ENERGIES = "turner2004"
"""The default where only a thermodynamic model will do."""
Constants = Mapping[str, int | str]

_MODEL, _ARCHITECTURE = ".json.gz", ".rnag"
_HEAD = 8192


def load(
    model: StrPath | None = None,
    *,
    temperature: float | None = None,
    constants: Constants | None = None,
) -> Model:
    """A built-in model by name, or the one in a file.

    The file may be a model file, a ViennaRNA or CONTRAfold parameter file, or an architecture,
    whose weights are then all zero and whose `constants` can be set. `temperature` is in Celsius.
    The default model has no temperature, so a temperature alone asks for Turner 2004.
    """
    model = model or (DEFAULT_MODEL if temperature is None else DEFAULT_ENERGIES)
    return load_from(find(model, _MODEL, _ARCHITECTURE), temperature, constants)


def load_from(
    path: Path,
    temperature: float | None = None,
    constants: Constants | None = None,
    shipped: Path | None = None,
) -> Model:
    return with_temperature(_read(path, constants, shipped), temperature)


def load_parameters(source: Source, parameters: StrPath, shipped: Path | None = None) -> Model:
    """An architecture with the values of a model, which are matched by table and entry.

    If the model is of this very architecture, its constants hold where `source` sets none.
    """
    path = find(parameters, _MODEL)
    if _kind(path) != "model":
        model = _read(path, None, shipped)
        if _texts(model.grammar.source) != _texts(source) or source.overrides:
            raise Error(f"{path}: these are values for the built-in {model.grammar.name}")
        return model
    grammars = []

    def grammar_of(theirs: Source) -> Grammar:
        inherited = theirs.overrides if _texts(theirs) == _texts(source) else ()
        grammars.append(kernels_of(_overridden(source, inherited), shipped).grammar)
        return grammars[0]

    kernels_of(source, shipped)  # its own mistakes are not to be blamed on the parameter file
    _, *rest = read_model(path, grammar_of)
    return Model(grammars[0], *rest, shipped=shipped)  # type: ignore[arg-type,misc]


def with_temperature(model: Model, temperature: float | None) -> Model:
    if temperature is None:
        return model
    return model.replace(parameters=at_temperature(model.parameters, temperature))


def architecture_source(architecture: StrPath, constants: Constants | None = None) -> Source:
    """A built-in architecture, a `.rnag` file, or the architecture of a model."""
    path = find_architecture(architecture)
    if _kind(path) == "architecture":
        return load_source(path, constants)
    source = load_from(path).grammar.source
    wanted = source._replace(overrides=tuple((constants or {}).items()))
    return _overridden(wanted, source.overrides)


def load_architecture(architecture: StrPath, constants: Constants | None = None) -> Grammar:
    """The checked grammar of `architecture_source`. One that is ambiguous must say so."""
    return kernels_of(architecture_source(architecture, constants)).grammar


def built_in(suffix: str) -> dict[str, Path]:
    return {path.name.removesuffix(suffix): path for path in sorted(BUILT_IN.glob(f"*{suffix}"))}


def built_in_models() -> dict[str, Path]:
    return built_in(_MODEL)


def built_in_architectures() -> dict[str, Path]:
    return built_in(_ARCHITECTURE)


def find_architecture(name: StrPath) -> Path:
    return find(name, _ARCHITECTURE, _MODEL)


def find(name: StrPath, *suffixes: str) -> Path:
    """The file that a name means. A built-in name comes first; `./name` is always a path."""
    if isinstance(name, str) and name.isidentifier():
        for suffix in suffixes:
            if os.path.isfile(path := BUILT_IN / f"{name}{suffix}"):
                return path
    if os.path.exists(name):
        return Path(name)
    from difflib import get_close_matches

    near = get_close_matches(os.fspath(name), [*built_in_models(), *built_in_architectures()], 1)
    hint = f"did you mean {near[0]!r}?" if near else "`rnagc models` lists the names"
    raise Error(f"{os.fspath(name)}: no such file, built-in model or architecture; {hint}")


def _texts(source: Source) -> list[str]:
    return [text for _, text in source.files]


def _overridden(source: Source, defaults: Iterable[tuple[str, int | str]]) -> Source:
    overrides = dict(defaults) | dict(source.overrides)
    return source._replace(overrides=tuple(sorted(overrides.items())))


def _kind(path: Path) -> str:
    if path.suffix == _ARCHITECTURE:
        return "architecture"
    with open_input(path) as stream:
        head = stream.read(_HEAD)
    if head.lstrip().startswith("{"):
        return "model"
    declares = any(line.split()[:1] == ["architecture"] for line in head.splitlines())
    return recognise(head) or ("architecture" if declares else "model")


def _read_built_in(path: Path, grammar_of: Callable[[Source], Grammar]) -> ModelFile:
    """`read_model` through the cache, as checking the values is much of a short run."""

    def make(folder: Path) -> None:
        (folder / "model.pickle").write_bytes(pickle.dumps(read_model(path, grammar_of), 5))

    readers = Path(__file__).with_name("parameters").glob("*.py")
    key = digest(digest_files([path, BUILT_IN.parent / "dsl/grammar.py", *readers]), __version__)
    folder = entry(f"model-{key}-numpy{np.__version__}", make)
    found: ModelFile = pickle.loads((folder / "model.pickle").read_bytes())
    return found


def _read(path: Path, constants: Constants | None, shipped: Path | None) -> Model:
    def grammar_of(source: Source) -> Grammar:
        return kernels_of(source, shipped).grammar

    kind = _kind(path)
    if kind == "architecture":
        grammar = grammar_of(load_source(path, constants))
        return Model(grammar, zero_parameters(grammar), shipped=shipped)
    if constants:
        raise Error(f"{path}: constants can be set for an architecture, but not for a model")
    if kind == "model":
        read = _read_built_in if path.parent == BUILT_IN else read_model
        source, *rest = read(path, grammar_of)
        return Model(grammar_of(source), *rest, shipped=shipped)  # type: ignore[arg-type,misc]
    if kind == "vienna":
        from rnagc.runtime.exchange.vienna import read_par

        base = _read(BUILT_IN / f"turner2004{_MODEL}", None, shipped)
        parameters = read_par(path, base.grammar, base.parameters)
        return base.replace(parameters=parameters, provenance={"file": path.name})
    from rnagc.runtime.exchange.contrafold import read_weights

    grammar = grammar_of(load_source(BUILT_IN / f"contrafold{_ARCHITECTURE}"))
    # CONTRAfold and EternaFold both decode by MEA at this gamma unless told otherwise.
    return Model(grammar, read_weights(path, grammar), "mea", 6.0, {"file": path.name}, shipped)
