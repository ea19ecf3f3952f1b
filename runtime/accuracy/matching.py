"""Finding each reference's counterpart in another file."""

from collections import deque
from collections.abc import Iterable, Sequence

from rnagc.runtime.formats import Record
from rnagc.runtime.sequence import encode


def match(
    wanted: Sequence[Record], offered: Iterable[Record], what: str = "prediction"
) -> list[str]:
    """For each wanted record, the structure that is offered for its sequence.

    Tools cut and change names, so the sequence decides; names, then order, only settle ties. Of
    several structures for one record the first counts. A record without any is an error, since
    leaving it out would flatter the tool.
    """
    queues: dict[tuple[bytes, str | None], deque[str]] = {}
    for record in offered:
        if record.structure is None:
            raise record.error(f"the {what} has no structure")
        letters = encode(record.sequence).tobytes()
        for name in (record.name, None):
            queues.setdefault((letters, name), deque()).append(record.structure)

    structures, missing = [], []
    for record in wanted:
        letters = encode(record.sequence).tobytes()
        if queue := queues.get((letters, record.name)) or queues.get((letters, None)):
            structures.append(queue.popleft() if len(queue) > 1 else queue[0])
        else:
            missing.append(record)
    if missing:
        share = f"{len(missing)} of {len(wanted)} have none"
        raise missing[0].error(f"there is no {what} for this sequence ({share})")
    return structures
