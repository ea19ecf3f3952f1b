"""A run's state in a file, from which it goes on after a kill."""

from __future__ import annotations

import hashlib
import json
import os
import zipfile
from collections.abc import Sequence
from time import monotonic

import numpy as np

from rnagc.runtime.formats import Record
from rnagc.runtime.formats.streams import StrPath
from rnagc.runtime.model import Model
from rnagc.runtime.training.methods import State
from rnagc.runtime.training.settings import Settings, TrainingError
from rnagc.runtime.training.tidying import Reference

_INTERVAL = 30.0
"""Seconds between saves within a pass."""
_STOPPING = ("passes", "patience", "tolerance")


class Checkpoint:
    """It belongs to one run: the same start, data and settings, but for when to stop."""

    def __init__(
        self,
        path: StrPath,
        start: Model,
        references: Sequence[Reference],
        validation: Sequence[Record],
        settings: Settings,
    ) -> None:
        self._path, self._saved = os.fspath(path), monotonic()
        chosen = {name: x for name, x in settings.relevant().items() if name not in _STOPPING}
        source = start.grammar.source
        texts = [text for _, text in source.files], source.overrides, [x[1:3] for x in validation]
        digest = hashlib.blake2b(json.dumps([chosen, texts], sort_keys=True).encode())
        for array in (*start.parameters.values.values(), *(x for r in references for x in r[:3])):
            digest.update(np.asarray(array).tobytes())
        self._run = np.array(f"1 {digest.hexdigest()}")

    def load(self) -> State | None:
        if not os.path.exists(self._path):
            return None
        try:
            with np.load(self._path) as arrays:
                state: State = dict(arrays)
            run = state.pop("run")
        except (OSError, ValueError, EOFError, KeyError, TypeError, zipfile.BadZipFile):
            raise TrainingError(f"{self._path}: not a checkpoint, or a damaged one") from None
        if run != self._run:
            raise TrainingError(
                f"{self._path}: this checkpoint is of other data, settings or starting values; "
                "delete it or name another"
            )
        return state

    @property
    def is_due(self) -> bool:
        return monotonic() - self._saved > _INTERVAL

    def save(self, state: State) -> None:
        draft = f"{self._path}.part"
        try:
            with open(draft, "wb") as stream:
                np.savez(stream, run=self._run, **state)  # type: ignore[arg-type]
            os.replace(draft, self._path)
        except OSError as error:
            raise TrainingError(f"{self._path}: cannot write: {error.strerror}") from None
        self._saved = monotonic()
