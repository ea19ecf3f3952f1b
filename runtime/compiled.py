"""What a module written by `rnagc compile` calls to load its model."""

from __future__ import annotations

from pathlib import Path

from rnagc.codegen.kernels import kernels_of
from rnagc.codegen.toolchain import BuildError
from rnagc.runtime.formats.streams import StrPath
from rnagc.runtime.loading import load_from, load_parameters, with_temperature
from rnagc.runtime.model import Model

MODEL, KERNELS = "model.json.gz", "kernels"


def load_compiled(module: Path, parameters: StrPath | None, temperature: float | None) -> Model:
    """The model in a module's folder. Modules of every earlier version call this."""
    shipped = module.absolute() / KERNELS
    model = load_from(module / MODEL, shipped=shipped)
    try:
        # The quickest variant to build shows whether the others can be had.
        kernels_of(model.grammar.source, shipped).library("parser")
    except BuildError as error:
        raise BuildError(
            f"the kernels in {module} are for another CPU or version of rnagc, or are damaged, "
            f"and cannot be rebuilt: {error}"
        ) from None
    if parameters is not None:
        model = load_parameters(model.grammar.source, parameters, shipped=shipped)
    return with_temperature(model, temperature)
