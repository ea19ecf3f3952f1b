"""An architecture with parameters."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from rnagc.codegen.kernels import kernels_of
from rnagc.dsl.errors import Error
from rnagc.dsl.grammar import Grammar
from rnagc.runtime.batch import ordered_map
from rnagc.runtime.distribution import Gamma
from rnagc.runtime.engine.engine import Engine
from rnagc.runtime.engine.evidence import Evidence
from rnagc.runtime.ensemble import Ensemble, Prediction
from rnagc.runtime.formats.streams import StrPath
from rnagc.runtime.options import Options
from rnagc.runtime.parameters.entries import Floats
from rnagc.runtime.parameters.files import ModelFile, write_model
from rnagc.runtime.parameters.scores import expand
from rnagc.runtime.parameters.values import Parameters, Scheme

if TYPE_CHECKING:
    from concurrent.futures import Executor


class Model:
    """An immutable value, which threads can share and processes can pickle. See `rnagc.load`."""

    grammar: Grammar
    parameters: Parameters
    decoder: str
    gamma: Gamma
    """The decoder and gamma that are used where a caller names none."""
    provenance: Mapping[str, Any]
    """Credit, and how the model was made."""
    shipped: Path | None
    """The kernels that came with a compiled module."""

    def __init__(
        self,
        grammar: Grammar,
        parameters: Parameters,
        decoder: str = "best",
        gamma: Gamma = 1.0,
        provenance: Mapping[str, Any] | None = None,
        shipped: Path | None = None,
    ) -> None:
        fields = (grammar, parameters, decoder, gamma, provenance or {}, shipped)
        vars(self).update(zip(Model.__annotations__, fields, strict=True))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a Model cannot be changed; use replace({name}=...)")

    def __reduce__(self) -> tuple[type[Model], tuple[Any, ...]]:
        return Model, tuple(self._fields().values())

    def __repr__(self) -> str:
        return f"<Model {self.grammar.name}, {self.scheme}, in {self.unit}>"

    def replace(self, **changes: Any) -> Model:
        """A model like this one, with other values for some arguments of `Model`."""
        return Model(**self._fields() | changes)

    @property
    def scheme(self) -> Scheme:
        return self.parameters.scheme

    @property
    def unit(self) -> str:
        """Of scores: kcal/mol, where lower is better, or ln p or weight, where higher is."""
        return self.parameters.unit

    def fold(
        self,
        sequence: str,
        decoder: str | None = None,
        gamma: Gamma | None = None,
        **options: Unpack[Options],
    ) -> Prediction:
        """Predict a structure with the decoder `best`, `mea`, `centroid` or `threshknot`."""
        return self.ensemble(sequence, **options).decode(decoder, gamma)

    def fold_many(
        self,
        sequences: Iterable[str],
        decoder: str | None = None,
        gamma: Gamma | None = None,
        threads: int | None = None,
        executor: Executor | None = None,
        **options: Unpack[Options],
    ) -> list[Prediction]:
        """`fold` each sequence, on all cores or on an `executor`, and keep the input order."""
        if isinstance(sequences, str):
            raise Error("fold_many takes many sequences; use fold for one")

        def fold(item: tuple[int, str]) -> Prediction:
            index, sequence = item
            try:
                return self.fold(sequence, decoder, gamma, **options)
            except Error as error:
                error.add_note(f"in sequences[{index}]")
                raise

        items = enumerate(sequences)
        return list(ordered_map(fold, items, lambda item: len(item[1]), threads, executor))

    def score(self, sequence: str, structure: str, **options: Unpack[Options]) -> float:
        """The score of a dot-bracket structure. An impossible one is an error that names a loop."""
        return self.ensemble(sequence, **options).score(structure)

    def ensemble(self, sequence: str, **options: Unpack[Options]) -> Ensemble:
        return Ensemble(self, sequence, options)

    def save(self, path: StrPath) -> None:
        """Write a self-contained model file; gzipped if the name ends in .gz."""
        settings = self.decoder, self.gamma, self.provenance
        write_model(path, self.grammar, ModelFile(self.grammar.source, self.parameters, *settings))

    def tables(self) -> dict[str, Floats]:
        """Every table as it scores, in kcal/mol, as probabilities or as weights; axes are ACGU."""
        from rnagc.runtime.parameters.named import as_arrays

        return as_arrays(self.grammar, self.parameters)

    def show(self, *names: str) -> str:
        """The named tables, or all those that have values of their own, as labelled text."""
        from rnagc.runtime.parameters.named import as_text

        return as_text(self.grammar, self.parameters, names or None)

    def with_values(self, changes: Mapping[str, Any]) -> Model:
        """A model with other values, such as `{"stack": {"GC|AU": -2.1}, "S.1": 0.5}`."""
        from rnagc.runtime.parameters.named import with_values

        return self.replace(parameters=with_values(self.grammar, self.parameters, changes))

    def to_score(self, log_weight: float) -> float:
        """A natural-log weight in the model's unit."""
        score = self.parameters.to_score(log_weight)
        # Energies that were added as whole steps come back as the decimals that they are.
        return round(score, 10) if self.parameters.resolution else score

    @cached_property
    def engine(self) -> Engine:
        kernels = kernels_of(self.grammar.source, self.shipped)
        return Engine(kernels, expand(self.grammar, self.parameters), self.parameters.quantum)

    def engine_for(self, evidence: Evidence) -> Engine:
        return self.engine if evidence.stacked is None else self._stacking_engine

    @cached_property
    def _stacking_engine(self) -> Engine:
        kernels = kernels_of(self.grammar.source, self.shipped, stacks=True)
        return Engine(kernels, self.engine.scores, self.parameters.quantum)

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Model.__annotations__}
