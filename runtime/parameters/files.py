"""Model files: an architecture's source and its values in one JSON document."""

from __future__ import annotations

import json
import math
import os
import sys
from collections.abc import Callable, Collection, Mapping
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from rnagc.dsl.errors import Error
from rnagc.dsl.grammar import Grammar, Source
from rnagc.runtime.distribution import DECODERS
from rnagc.runtime.formats.records import FormatError
from rnagc.runtime.formats.streams import StrPath, label, open_input, open_output
from rnagc.runtime.parameters.encoding import NEVER, decode, decode_unknown, encode
from rnagc.runtime.parameters.entries import Entries, Floats, entries_of
from rnagc.runtime.parameters.labels import entry_name, unknown_name
from rnagc.runtime.parameters.temperature import energies_at
from rnagc.runtime.parameters.values import (
    MEASURED_AT,
    ZERO_CELSIUS,
    Normaliser,
    ParameterError,
    Parameters,
    Scheme,
    Thermal,
    Unknown,
    group_weights,
)

FORMAT = "rnagc model"
VERSION = 1
MOST_CHARACTERS = 64_000_000
"""Room for over two million values at full precision."""

_REQUIRED = ("format", "version", "scheme", "unit", "architecture", "values")
_DEFAULTS: Mapping[str, Any] = {
    "decoder": "best",
    "gamma": 1.0,
    "provenance": {},
    "unknown": "mean",
    "temperature": MEASURED_AT,
    "resolution": None,
    "thermal": {},
    "normaliser": None,
    "unknown_entries": {},
}


class ModelFile(NamedTuple):
    source: Source
    parameters: Parameters
    decoder: str = "best"
    gamma: float | Literal["auto"] = 1.0
    provenance: Mapping[str, Any] = {}
    """Credit, and how the model was made: any JSON values."""


class ModelFileError(ParameterError):
    """A model file that cannot be read or written. The message starts with the file's name."""


def write_model(path: StrPath, grammar: Grammar, model_file: ModelFile) -> None:
    """Write the file whole or not at all, gzipped if its name ends in .gz."""
    try:
        text = _pretty(_document(grammar, model_file)) + "\n"
        _model(_parse(text), lambda _: grammar)  # What would not open again is not written.
        with open_output(path) as stream:
            stream.write(text)
    except ParameterError as error:
        raise ModelFileError(f"{os.fspath(path)}: cannot write: {error}") from None
    except FormatError as error:
        raise ModelFileError(str(error)) from None


def read_model(path: StrPath, grammar_of: Callable[[Source], Grammar]) -> ModelFile:
    """Read a model file, gzipped or not; `grammar_of` reads the architecture that it holds."""
    try:
        with open_input(path) as stream:
            text = stream.read(MOST_CHARACTERS + 1)
        return _model(_parse(text), grammar_of)
    except ParameterError as error:
        raise ModelFileError(f"{label(path)}: {error}") from None
    except FormatError as error:
        raise ModelFileError(str(error)) from None


# Writing


def _document(grammar: Grammar, model: ModelFile) -> dict[str, Any]:
    parameters, tables = model.parameters, entries_of(grammar)
    _check_names("table", [*parameters.values, *(parameters.enthalpies or ())], tables)
    weights = {
        name: groups[tables[name].group]
        for name, groups in group_weights(grammar, parameters).items()
    }
    # Probabilities that near the limits of a float are written as their logs.
    logs = parameters.scheme == "probabilistic" and any(
        (np.isfinite(live) & (abs(live) > 200)).any() for live in weights.values()
    )
    values = {name: x if logs else _shortest(parameters, x) for name, x in weights.items()}
    try:
        provenance = json.loads(json.dumps(dict(model.provenance), sort_keys=True, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise ParameterError(f"the provenance is not JSON: {error}") from None
    document = {
        "format": FORMAT,
        "version": VERSION,
        "provenance": provenance,
        "scheme": parameters.scheme,
        "unit": parameters.unit if logs else parameters.value_unit,
        "temperature": float(parameters.temperature),
        "resolution": parameters.resolution,
        "unknown": parameters.unknown,
        "decoder": model.decoder,
        "gamma": "auto" if model.gamma == "auto" else float(model.gamma),
        "architecture": {
            "files": [
                # Model files are passed around, and the author's folders are no part of a model.
                {
                    "name": name if name[:1] == "<" else os.path.basename(name),
                    "lines": x.split("\n"),
                }
                for name, x in model.source.files
            ],
            "overrides": dict(model.source.overrides),
        },
        "values": {name: encode(tables[name], live) for name, live in values.items()},
    }
    if parameters.normaliser:
        document["normaliser"] = parameters.normaliser._asdict()
    if parameters.unknown_entries:
        document["unknown_entries"] = {
            name: {key: NEVER if x == -math.inf else x for key, x in listed.items()}
            for name, listed in parameters.unknown_entries.items()
        }
    if parameters.enthalpies:
        document["thermal"] = {
            name: _thermal_document(tables[name], parameters.enthalpies[name], values[name])
            for name in tables
            if name in parameters.enthalpies
        }
    return document


def _shortest(parameters: Parameters, weights: Floats) -> Floats:
    """Values in the scheme's unit, without the digits that only a change of unit put there."""
    values = parameters.to_values(weights)
    with np.errstate(all="ignore"):
        short = np.round(values, 10)
        same = abs(parameters.from_values(short) - weights) <= 4 * abs(np.spacing(weights))
    return np.where(same, short, values)


def _thermal_document(entries: Entries, thermal: Thermal, values: Floats) -> dict[str, object]:
    def live(array: Floats) -> Floats:
        numbers = np.broadcast_to(array, entries.shape).take(entries.live).astype(np.float64)
        short = np.round(numbers, 10)
        numbers = np.where(np.isclose(short, numbers, rtol=1e-15, atol=0), short, numbers)
        return np.where(np.isnan(values), np.nan, numbers)

    energies, enthalpies = live(thermal.energies), live(thermal.enthalpies)
    enthalpies = np.where(np.isnan(enthalpies), energies, enthalpies)
    document = {"enthalpies": encode(entries, enthalpies)}
    if not np.array_equal(energies, values, equal_nan=True):
        document["energies"] = encode(entries, energies)
    if thermal.multiples is not None:
        document["multiples"] = encode(entries, live(thermal.multiples))
    if thermal.ceiling is not None:
        document["ceiling"] = float(thermal.ceiling)
    return document


def _pretty(value: Any, indent: str = "") -> str:
    """JSON with a line for each key, row of numbers, and line of source."""
    inner = indent + " "
    if isinstance(value, dict) and value:
        lines = [f"{inner}{json.dumps(key)}: {_pretty(x, inner)}" for key, x in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and not any(isinstance(x, float) for x in value):
        return "[\n" + ",\n".join(inner + _pretty(x, inner) for x in value) + f"\n{indent}]"
    return json.dumps(value)


# Reading


def _parse(text: str) -> Any:
    if len(text) > MOST_CHARACTERS:
        raise ParameterError(f"a model file holds at most {MOST_CHARACTERS:,} characters")
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise ParameterError(f"not a model file, or damaged JSON: {place}: {error.msg}") from None
    except (RecursionError, ValueError):
        raise ParameterError("not a model file: it nests too deeply or has a huge number") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ParameterError(f"the key {key[:100]!r} stands twice")
        found[key] = value
    return found


def _model(document: Any, grammar_of: Callable[[Source], Grammar]) -> ModelFile:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ParameterError(f'not a model file: it lacks "format": "{FORMAT}"')
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise ParameterError('"version" must be a whole number, from 1')
    if version > VERSION:
        raise ParameterError(
            f"the file has format version {version}, and this rnagc reads up to {VERSION}; "
            "upgrade rnagc"
        )
    document = {**_DEFAULTS, **_object("the file", "key", document, _REQUIRED, _DEFAULTS)}
    parameters = Parameters(
        _choice(document, "scheme", get_args(Scheme)),
        {},
        _choice(document, "unknown", get_args(Unknown)),
        _number(document, "temperature", -ZERO_CELSIUS),
        resolution=None if document["resolution"] is None else _number(document, "resolution", 0),
    )
    decoder, gamma = _choice(document, "decoder", DECODERS), document["gamma"]
    if gamma != "auto":
        gamma = _number(document, "gamma", 0)
    if not isinstance(document["provenance"], dict):
        raise ParameterError('"provenance" must be an object')
    source = _source(document["architecture"])
    try:
        grammar = grammar_of(source)
    except Error as error:
        raise ParameterError(f"its architecture cannot be used:\n{error}") from error
    parameters = _filled(parameters, entries_of(grammar), document)
    return ModelFile(source, parameters, decoder, gamma, dict(document["provenance"]))


def _source(data: Any) -> Source:
    data = _object('"architecture"', "key", data, ["files"], ["overrides"])
    overrides = data.get("overrides", {})
    if not isinstance(overrides, dict) or not set(map(type, overrides.values())) <= {int, str}:
        raise ParameterError('"overrides" must be an object of whole numbers and words')
    files = []
    for file in data["files"] if isinstance(data["files"], list) else ():
        match file:
            case {"name": str(name), "lines": list(lines)} if set(map(type, lines)) <= {str}:
                # JSON can spell half a surrogate pair, which no text file holds.
                name, text = (x.encode(errors="replace").decode() for x in (name, "\n".join(lines)))
                files.append((name, text))
            case _:
                raise ParameterError('each of "files" must have a "name" and "lines" of text')
    if not files:
        raise ParameterError('"files" must list the architecture\'s source')
    return Source(tuple(files), tuple(overrides.items()))


def _filled(
    parameters: Parameters, tables: Mapping[str, Entries], document: Mapping[str, Any]
) -> Parameters:
    unit = _choice(document, "unit", (parameters.value_unit, parameters.unit))
    given = _object('"values"', "table", document["values"], tables)
    thermal = _object('"thermal"', "table", document["thermal"], (), tables)
    if thermal and parameters.scheme != "thermodynamic":
        raise ParameterError("only a thermodynamic model can have enthalpies")
    logs = unit != parameters.value_unit
    never = -math.inf if logs else float(parameters.to_values(np.array(-math.inf)))
    values, enthalpies = {}, {}
    for name, entries in tables.items():
        live = decode(entries, given[name], never)
        if unit == "probability" and (live < 0).any():
            raise ParameterError(f"{name} holds a negative probability")
        weights = live if logs else parameters.from_values(live)
        values[name] = entries.place(weights)
        _check_ties(entries, weights, entries.gather(values[name])[entries.group])
        if name in thermal:
            enthalpies[name] = _thermal(parameters, entries, thermal[name], live)
    listed = _object('"unknown_entries"', "table", document["unknown_entries"], (), tables)
    return parameters._replace(
        values=values,
        enthalpies=enthalpies or None,
        normaliser=_normaliser(parameters, document["normaliser"]),
        unknown_entries={x: decode_unknown(tables[x], data) for x, data in listed.items()} or None,
    )


def _normaliser(parameters: Parameters, data: Any) -> Normaliser | None:
    if data is None:
        return None
    if parameters.scheme != "probabilistic":
        raise ParameterError("only a probabilistic model can have a normaliser")
    data = _object('"normaliser"', "key", data, Normaliser._fields)
    if not isinstance(data["per_sequence"], bool):
        raise ParameterError('"per_sequence" must be true or false')
    logs = (_number(data, key, -math.inf) for key in ("log_factor", "log_total"))
    return Normaliser(next(logs), next(logs), data["per_sequence"])


def _check_ties(entries: Entries, given: Floats, tied: Floats) -> None:
    if (place := _first_difference(given, tied)) is None:
        return
    group, entry = entries.group[place], entry_name(entries, entries.live[place])
    if not np.isnan(entries.fixed[group]):
        raise ParameterError(f"{entry} differs from the value that the architecture fixes")
    raise ParameterError(
        f"{entry} differs from {entry_name(entries, entries.first[group])}, to which it is tied"
    )


def _thermal(parameters: Parameters, entries: Entries, data: Any, values: Floats) -> Thermal:
    where = f'"thermal" of {entries.name}'
    data = _object(where, "key", data, ["enthalpies"], ["energies", "multiples", "ceiling"])

    def array(key: str) -> Floats:
        return entries.place(decode(entries, data[key], math.inf) if key in data else values)

    thermal = Thermal(
        array("energies"),
        array("enthalpies"),
        _number(data, "ceiling", -math.inf) if "ceiling" in data else None,
        array("multiples") if "multiples" in data else None,
    )
    # An edit to the values alone would silently vanish at the next change of temperature.
    if data.keys() != {"enthalpies"} or parameters.temperature != MEASURED_AT:
        implied = energies_at(entries.name, thermal, parameters.temperature, parameters.resolution)
        implied = np.where(
            np.isnan(entries.fixed[entries.group]), implied.take(entries.live), values
        )
        if (place := _first_difference(values, implied)) is not None:
            entry = entry_name(entries, entries.live[place])
            raise ParameterError(
                f"{entry} is {values[place]:g}, but {where} gives {implied[place]:g}"
            )
    return thermal


def _first_difference(left: Floats, right: Floats) -> int | None:
    with np.errstate(invalid="ignore"):
        differs = (abs(left - right) > 1e-9) | (np.isnan(left) != np.isnan(right))
    return int(differs.argmax()) if differs.any() else None


def _object(
    where: str, kind: str, data: Any, required: Collection[str], optional: Collection[str] = ()
) -> dict[str, Any]:
    if not isinstance(data, dict):
        raise ParameterError(f"{where} must be an object")
    _check_names(kind, data, {*required, *optional})
    for name in required:
        if name not in data:
            raise ParameterError(f"{where} lacks the {kind} {name!r}")
    return data


def _check_names(kind: str, names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise unknown_name(kind, name, known)


def _choice(data: Mapping[str, Any], key: str, choices: tuple[Any, ...]) -> Any:
    if data[key] not in choices:
        wanted = " or ".join(dict.fromkeys(choices))
        raise ParameterError(f'"{key}" must be {wanted}, not {str(data[key])[:40]!r}')
    return data[key]


def _number(data: Mapping[str, Any], key: str, above: float) -> float:
    if type(data[key]) not in (int, float) or not above < data[key] <= sys.float_info.max:
        raise ParameterError(f'"{key}" must be a finite number above {above:g}')
    return float(data[key])
