"""From the records of a file to pictures: which are drawn, and what is predicted for them."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

from rnagc.dsl.errors import Error
from rnagc.runtime.distribution import Gamma
from rnagc.runtime.ensemble import Ensemble, Prediction
from rnagc.runtime.evidence.sources import Sources
from rnagc.runtime.formats import Alignment, Record
from rnagc.runtime.model import Model
from rnagc.runtime.plots.drawing import structure
from rnagc.runtime.plots.layout import check_length
from rnagc.runtime.plots.pairs import arcs, dot_plot
from rnagc.runtime.plots.picture import Picture

Named = TypeVar("Named", Record, Alignment)

MAX_PICTURES = 500


def choose(items: Iterable[Named], names: Sequence[str]) -> list[Named]:
    """The items that have one of the names, or all if there are no names."""
    wanted = set(names)
    matching = (item for item in items if not wanted or item.name in wanted)
    chosen = list(islice(matching, MAX_PICTURES + 1))
    if len(chosen) > MAX_PICTURES:
        raise Error(f"that would be over {MAX_PICTURES} pictures: choose some with --name")
    if missing := wanted - {item.name for item in chosen}:
        raise Error(f"nothing in the input is named {min(missing)!r}")
    return chosen


class Illustrator(NamedTuple):
    """Draws records, and folds them where a picture needs that."""

    model: Model
    evidence: Sources
    decoder: str | None = None
    gamma: Gamma | None = None

    def ensemble(self, record: Record) -> Ensemble:
        return self.model.ensemble(record.sequence, **self.evidence.of(record, self.model))

    def predict(self, ensemble: Ensemble) -> Prediction:
        return ensemble.decode(self.decoder, self.gamma)

    def structure(self, record: Record, colour: str | None, fold: bool) -> Picture:
        """The record's own structure, or a prediction if it has none or `fold` asks for one."""
        check_length(len(record.sequence))  # before it is folded
        ensemble, probing = self.ensemble(record), self.evidence.shape or self.evidence.dms
        drawn = self.predict(ensemble) if fold or record.structure is None else record
        colour = colour or ("reactivity" if probing else "probability")
        if colour == "reactivity":
            if probing is None:
                raise Error("colouring by reactivity needs --shape or --dms")
            return structure(record, drawn, reactivities=probing.of(record))
        return structure(record, drawn, probabilities=ensemble if colour == "probability" else None)

    def arcs(self, record: Record) -> Picture:
        reference = None if record.structure is None else record
        prediction = self.predict(self.ensemble(record))
        return arcs(prediction, reference, sequence=record.sequence, title=record.name)

    def dot_plot(self, record: Record) -> Picture:
        ensemble = self.ensemble(record)
        return dot_plot(ensemble, record.structure or self.predict(ensemble), title=record.name)
