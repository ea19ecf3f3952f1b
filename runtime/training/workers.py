"""Sharing out work so that the result does not depend on who does it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

from rnagc.runtime.batch import ordered_map
from rnagc.runtime.engine.engine import Codes
from rnagc.runtime.engine.jobs import LONGEST_SEQUENCE
from rnagc.runtime.engine.packing import Tally
from rnagc.runtime.model import Model

if TYPE_CHECKING:
    from concurrent.futures import Executor

_LEAST_CELLS = 150_000
_ITEM_CELLS = 4_000
_MOST_CHUNKS = 64


class _Rna(Protocol):
    @property
    def codes(self) -> Codes: ...


Item = TypeVar("Item", bound=_Rna)
Result = TypeVar("Result")


class Workers(NamedTuple):
    threads: int | None = None
    executor: Executor | None = None
    done: Callable[[int], None] | None = None
    """Told how many items each finished chunk held."""

    def map(
        self, work: Callable[[Sequence[Item]], Result], items: Sequence[Item], model: Model
    ) -> Iterator[Result]:
        """`work` on each chunk of items, in order.

        The data and the architecture alone decide the chunks, so sums over them come out the same
        to the last bit on any number of threads.
        """
        # Each chunk pays for a tally of its own, which is large in a rich architecture.
        least = max(_LEAST_CELLS, sum(site.size for site in model.engine.kernels.layout.sites) // 4)
        chunks = _chunks(items, least)
        results = ordered_map(work, chunks, lambda _: LONGEST_SEQUENCE, self.threads, self.executor)
        for chunk, result in zip(chunks, results, strict=True):
            if self.done:
                self.done(len(chunk))
            yield result


def _chunks(items: Sequence[Item], least: int) -> list[Sequence[Item]]:
    costs = [len(item.codes) ** 2 + _ITEM_CELLS for item in items]
    size = max(least, sum(costs) // _MOST_CHUNKS)
    chunks, start, cells = [], 0, 0
    for end, cost in enumerate(costs, 1):
        cells += cost
        if cells >= size or end == len(items):
            chunks.append(items[start:end])
            start, cells = end, 0
    return chunks


def summed(parts: Iterable[tuple[float, Tally]]) -> tuple[float, Tally]:
    """The sum of some chunks' numbers and of their tallies, which are used up."""
    rest = iter(parts)
    total, tally = next(rest)
    for number, other in rest:
        total += number
        tally.weights[...] += other.weights
        tally.lengths[...] += other.lengths
    return total, tally
