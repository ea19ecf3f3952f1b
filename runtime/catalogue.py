"""What is built in, told without reading a grammar or building a kernel."""

from __future__ import annotations

import json
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from rnagc.runtime.formats.streams import open_input
from rnagc.runtime.loading import DEFAULT_MODEL, built_in_architectures, built_in_models
from rnagc.runtime.parameters.values import Parameters


class ListedModel(NamedTuple):
    name: str
    architecture: str
    scheme: str
    unit: str
    decoder: str
    gamma: float | str
    description: str
    default: bool


class ListedArchitecture(NamedTuple):
    name: str
    description: str
    file: str


def models() -> list[ListedModel]:
    """The built-in models."""
    return [_model(name, path) for name, path in built_in_models().items()]


def architectures() -> list[ListedArchitecture]:
    """The built-in architectures."""
    return [
        ListedArchitecture(name, _opening(path.read_text(encoding="utf-8").split("\n")), str(path))
        for name, path in built_in_architectures().items()
    ]


def _model(name: str, path: Path) -> ListedModel:
    with open_input(path) as stream:
        file = json.load(stream)
    lines = file["architecture"]["files"][0]["lines"]
    return ListedModel(
        name,
        next(line.split()[1] for line in lines if line.startswith("architecture")),
        file["scheme"],
        Parameters(file["scheme"], {}).unit,
        file["decoder"],
        file["gamma"],
        file["provenance"].get("description", ""),
        name == DEFAULT_MODEL,
    )


def _opening(lines: Iterable[str]) -> str:
    """The first paragraph of the comment that opens a file."""
    return " ".join(line[2:] for line in takewhile(lambda line: line.startswith("# "), lines))
