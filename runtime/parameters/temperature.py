"""Free energies at another temperature, from their enthalpies."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from rnagc.runtime.parameters.entries import TAIL, Floats
from rnagc.runtime.parameters.values import (
    MEASURED_AT,
    ZERO_CELSIUS,
    ParameterError,
    Parameters,
    Thermal,
    Unknown,
)


def from_enthalpies(
    enthalpies: Mapping[str, Thermal],
    celsius: float = MEASURED_AT,
    *,
    resolution: float | None = None,
    unknown: Unknown = "worst",
) -> Parameters:
    """Thermodynamic parameters, from the energies and enthalpies of every table.

    A tail's slope with an enthalpy of 0 is pure entropy, and so grows in proportion to T.
    """
    if not (math.isfinite(celsius) and celsius > -ZERO_CELSIUS):
        raise ParameterError(f"the temperature must be above absolute zero, not {celsius} C")
    empty = Parameters("thermodynamic", {}, unknown, float(celsius), dict(enthalpies), resolution)
    values = {
        name: empty.from_values(energies_at(name, thermal, celsius, resolution))
        for name, thermal in enthalpies.items()
    }
    return empty._replace(values=values)


def at_temperature(parameters: Parameters, celsius: float) -> Parameters:
    """The same model at `celsius`. A table without enthalpies keeps its energies."""
    if parameters.scheme == "thermodynamic" and celsius == parameters.temperature:
        return parameters
    if parameters.scheme != "thermodynamic":
        raise ParameterError(
            f"only a thermodynamic model has a temperature; this scheme is {parameters.scheme}"
        )
    if not parameters.enthalpies:
        raise ParameterError(
            f"this model has no enthalpies, so it holds only at {parameters.temperature:g} C"
        )
    moved = from_enthalpies(
        parameters.enthalpies, celsius, resolution=parameters.resolution, unknown=parameters.unknown
    )
    kept = {
        name: moved.from_values(parameters.to_values(values))
        for name, values in parameters.values.items()
        if name not in moved.values
    }
    return moved._replace(values={**kept, **moved.values})


def energies_at(name: str, thermal: Thermal, celsius: float, resolution: float | None) -> Floats:
    """One table's free energies in kcal/mol."""
    ratio = (celsius + ZERO_CELSIUS) / (MEASURED_AT + ZERO_CELSIUS)
    # A slope is not an energy: the tail is truncated after it is multiplied out.
    step = None if name.endswith(TAIL) else resolution
    with np.errstate(invalid="ignore"):
        energies, enthalpies = (
            _in_steps(thermal.energies, step),
            _in_steps(thermal.enthalpies, step),
        )
        # An entry with no enthalpy to go by keeps its energy.
        enthalpies = np.where(np.isfinite(enthalpies), enthalpies, energies)
        result = enthalpies - (enthalpies - energies) * ratio
        if step is not None:
            result = np.trunc(result) * step
        if thermal.multiples is not None:
            result = result * thermal.multiples
    if thermal.ceiling is not None:
        result = np.minimum(result, thermal.ceiling)
    return np.where(np.isinf(energies), np.inf, result)


def _in_steps(energies: Floats, step: float | None) -> Floats:
    """Whole steps come out as exact integers, so that truncation falls where ViennaRNA's does."""
    return np.asarray(energies if step is None else np.round(np.divide(energies, step), 6), float)
