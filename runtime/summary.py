"""Every measure of one structure in its ensemble, as a row or as JSON."""

import json
from typing import NamedTuple

from rnagc.runtime.ensemble import Ensemble
from rnagc.runtime.formats.records import one_line


class Summary(NamedTuple):
    name: str
    entropy: float
    diversity: float
    probability: float
    defect: float
    sensitivity: float
    ppv: float
    f: float
    mcc: float
    credibility_limit: int
    structure: str

    def as_row(self) -> str:
        numbers = (f"{number:z.6g}" for number in self[1:-1])
        name = one_line(self.name).replace("\t", " ")
        return "\t".join((name, *numbers, self.structure)) + "\n"

    def as_json(self) -> str:
        return json.dumps(self._asdict()) + "\n"


HEADER = "\t".join(Summary._fields) + "\n"


def summarise(
    name: str, ensemble: Ensemble, structure: str, level: float, samples: int, seed: int
) -> Summary:
    return Summary(
        name,
        ensemble.entropy,
        ensemble.diversity,
        ensemble.probability(structure),
        ensemble.defect(structure),
        *ensemble.expected_accuracy(structure),
        ensemble.credibility_limit(structure, level, samples, seed),
        structure,
    )
