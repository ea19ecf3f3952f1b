"""Running a method pass by pass, with validation, early stopping and checkpoints."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

import numpy as np

from rnagc.runtime.model import Model
from rnagc.runtime.training.checkpoints import Checkpoint
from rnagc.runtime.training.methods import Method
from rnagc.runtime.training.settings import Settings

Row = dict[str, Any]
"""Of one finished pass: "pass", "loss" and, with validation data, "validation_f"."""


def run_passes(
    method: Method,
    settings: Settings,
    validate: Callable[[Model], float] | None,
    checkpoint: Checkpoint | None,
    report: Callable[[Row], None],
) -> tuple[Model, list[Row]]:
    """The model of the last pass, or of the one with the best F on validation data."""
    state = (checkpoint and checkpoint.load()) or method.begin()
    best = state.pop("best", state["result"])
    history: list[Row] = json.loads(str(state.pop("history", "[]")))

    def save() -> None:
        if checkpoint:
            checkpoint.save(state | {"best": best, "history": np.array(json.dumps(history))})

    save()  # a path that cannot be written should not come to light after an hour
    while not _finished(history, settings):
        for state in method.advance(state, len(history)):  # noqa: B007, B020
            if checkpoint and checkpoint.is_due and settings.method == "online":
                save()
        row: Row = {"pass": len(history) + 1, "loss": float(state["loss"])}
        if validate:
            row["validation_f"] = validate(method.model(state["result"]))
        history.append(row)
        if best_pass(history) == len(history):
            best = state["result"]
        save()
        report(row)
    return method.model(best), history


def best_pass(history: list[Row]) -> int:
    """Of equals, the latest."""
    return int(max(reversed(history), key=lambda row: row.get("validation_f", 0))["pass"])


def _finished(history: list[Row], settings: Settings) -> bool:
    if len(history) >= (settings.passes or 0):
        return True
    if len(history) < 2:
        return False
    first_best = max(history, key=lambda row: row.get("validation_f", 0))["pass"]
    if settings.patience and len(history) - first_best >= settings.patience:
        return True
    before, now = (row["loss"] for row in history[-2:])
    return bool(abs(before - now) <= settings.tolerance * abs(before))
