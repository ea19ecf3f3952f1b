"""The algorithms of one model, on residue codes and log weights.

Each runs on the fastest kernel variant that gives the right answer, and falls back to a wider one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnagc.codegen.kernels import Kernel, Kernels
from rnagc.codegen.toolchain import Variant
from rnagc.dsl.errors import Error
from rnagc.runtime.engine import jobs
from rnagc.runtime.engine.evidence import NO_EVIDENCE, Evidence, Floats, SparsePairs
from rnagc.runtime.engine.numbers import LARGEST_WHOLE_SCORE, as_numbers, tails_as_numbers
from rnagc.runtime.engine.packing import (
    Tally,
    length_capacity,
    new_tally,
    pack_lengths,
    pack_sites,
    unpack_counts,
)
from rnagc.runtime.engine.rows import RowReader
from rnagc.runtime.parameters.scores import Counts, Scores

Codes = NDArray[np.uint8]
_PAIR = np.dtype([("left", np.int32), ("right", np.int32), ("probability", np.float64)])
_SUMS: tuple[Variant, ...] = ("sum", "logsum")


class NoStructureError(Error):
    """Nothing derives. For a given structure, `culprit` opens the loop at fault (-1: exterior)."""

    def __init__(self, message: str, culprit: int | None = None) -> None:
        super().__init__(message)
        self.culprit = culprit


class Posterior(NamedTuple):
    log_partition: float
    paired: Floats
    """Per residue, the probability that it is paired."""
    matrix: Floats | None
    pairs: SparsePairs | None


class Example(NamedTuple):
    """A sequence whose counts are wanted, `weight` times."""

    codes: Codes
    evidence: Evidence = NO_EVIDENCE
    weight: float = 1.0


class _Job(NamedTuple):
    kernel: Kernel
    fields: Any
    held: list[Any]
    """The arrays that the fields point to."""

    def point(self, field: str, array: NDArray[Any]) -> None:
        ffi = self.kernel.ffi
        self.held.append(buffer := ffi.from_buffer(array))
        setattr(self.fields, field, ffi.cast("void *", buffer))

    def count_into(self, tally: Tally, weight: float) -> None:
        self.point("weight_counts", tally.weights)
        self.point("length_counts", tally.lengths)
        self.fields.count_weight = weight

    def want(self, count: int) -> Callable[[], tuple[list[str], Floats]]:
        """Make room for structures. The result reads them, with their scores, after the run."""
        length = self.fields.length
        text, scores = jobs.allocate(count * length, length), np.empty(count)
        self.point("structures", text)
        self.point("scores", scores)
        self.fields.wanted = count

        def read() -> tuple[list[str], Floats]:
            found = self.fields.found
            joined = text[: found * length].tobytes().decode()
            return [joined[k * length : (k + 1) * length] for k in range(found)], scores[:found]

        return read

    def run(self, task: str, beside: int = 0) -> bool:
        """Whether the variant was good enough."""
        lib = self.kernel.lib
        self.fields.task = getattr(lib, task)
        status = jobs.run(self.kernel, self.fields, beside)
        if status == lib.RNAGC_NO_STRUCTURE:
            raise NoStructureError(
                "the model allows no structure for this sequence",
                self.fields.culprit if task == "RNAGC_PARSE" else None,
            )
        self.held.append(status)
        return bool(status != lib.RNAGC_OUT_OF_RANGE)

    @property
    def unverified(self) -> bool:
        return bool(self.held[-1] == self.kernel.lib.RNAGC_UNVERIFIED)


class Engine:
    """Immutable but for its caches, so threads can share it.

    Best scores are exact multiples of `step`, where the weights are.
    """

    def __init__(self, kernels: Kernels, scores: Scores, step: float | None = None) -> None:
        self.kernels, self.scores, self.step = kernels, scores, step or 1.0
        self._numbers: dict[tuple[Variant, int | None], Any] = {}

    def best(
        self, codes: Codes, evidence: Evidence = NO_EVIDENCE, count: int = 1, band: float = np.inf
    ) -> tuple[list[str], Floats]:
        """Up to `count` derivations within `band` of the best, in order, and their log weights."""
        for variant, job in self._jobs(("best32", "best64"), codes, evidence):
            read = job.want(count)
            job.fields.band = band / self.step * (1 + 1e-12)
            fits = job.run("RNAGC_BEST")
            if fits and (variant == "best64" or abs(job.fields.score) <= LARGEST_WHOLE_SCORE):
                structures, scores = read()
                return structures, scores * self.step + self.offset(codes)
        raise AssertionError("a traceback found no way down")

    def parse(
        self,
        codes: Codes,
        partners: NDArray[np.int32],
        evidence: Evidence = NO_EVIDENCE,
        tally: Tally | None = None,
        weight: float = 1.0,
    ) -> float:
        """The log weight of a nested structure. Its counts, times `weight`, go to `tally`."""
        _, job = next(self._jobs(("parser",), codes, evidence, tally))
        job.point("partners", np.ascontiguousarray(partners, np.int32))
        if tally:
            job.count_into(tally, weight)
            job.fields.wanted = 1
        job.run("RNAGC_PARSE")
        return float(job.fields.score * self.step) + self.offset(codes)

    def offset(self, codes: Codes) -> float:
        """What the model's normaliser adds to each structure. Kernels never see it."""
        normaliser = self.scores.normaliser
        own = self._inside(codes, NO_EVIDENCE) if normaliser.per_sequence else 0.0
        return normaliser.log_weight(len(codes)) - own

    def log_partition(self, codes: Codes, evidence: Evidence = NO_EVIDENCE) -> float:
        return self._inside(codes, evidence) + self.offset(codes)

    def _inside(self, codes: Codes, evidence: Evidence) -> float:
        for _, job in self._jobs(_SUMS, codes, evidence):
            if job.run("RNAGC_INSIDE") and self._verified(job, codes, evidence):
                break
        return float(job.fields.score)

    def sample(
        self, codes: Codes, count: int, seed: int, evidence: Evidence = NO_EVIDENCE
    ) -> tuple[list[str], Floats, float]:
        """Derivations drawn from the ensemble, the logs of their probabilities, and log Z."""
        for _, job in self._jobs(_SUMS, codes, evidence):
            read = job.want(count)
            job.fields.seed = seed
            if job.run("RNAGC_SAMPLE") and self._verified(job, codes, evidence):
                break
        return *read(), float(job.fields.score) + self.offset(codes)

    def posterior(
        self, codes: Codes, evidence: Evidence = NO_EVIDENCE, dense: bool = False, cutoff: float = 0
    ) -> Posterior:
        """Pair probabilities: a matrix if `dense`, and a list of those above a `cutoff` over 0."""
        n, size = len(codes), 8 * len(codes) ** 2 * dense
        for _, job in self._jobs(_SUMS, codes, evidence):
            paired, matrix, pairs = np.zeros(n), None, None
            job.point("paired", paired)
            if dense:
                matrix = jobs.allocate(size, n).view(np.float64).reshape(n, n)
                job.point("probabilities", matrix)
            job.fields.cutoff = cutoff
            try:
                fits = job.run("RNAGC_OUTSIDE", size)
                if fits and cutoff:
                    listed = job.kernel.ffi.buffer(job.fields.pairs, 16 * job.fields.pair_count)
                    columns = np.frombuffer(listed if len(listed) else b"", _PAIR)
                    pairs = SparsePairs(*(columns[name].copy() for name in _PAIR.fields or ()))
            finally:
                job.kernel.lib.rnagc_free(job.fields.pairs)
            if fits:
                break
        return Posterior(float(job.fields.score) + self.offset(codes), paired, matrix, pairs)

    def new_tally(self, longest: int) -> Tally:
        """Empty counts for sequences of up to `longest` residues."""
        return new_tally(self.kernels.layout, longest)

    def counts(self, tally: Tally) -> Counts:
        return unpack_counts(self.kernels.layout, self.scores, tally)

    def log_weight(self, tally: Tally) -> float:
        """The sum of the model's log weights, each as often as it was counted."""
        lengths = pack_lengths(self.kernels.layout, self.scores, tally.capacity)
        both = ((self._sites, tally.weights), (lengths, tally.lengths))
        return sum(float(x[x > -np.inf] @ counts[x > -np.inf]) for x, counts in both)

    def expect(self, examples: Sequence[Example], longest: int = 0) -> tuple[Floats, Tally]:
        """Log Z of each example, and the weighted sum of their expected counts."""
        longest = max([longest, *(len(example.codes) for example in examples)])
        logs = np.zeros(len(examples))
        # A pass that goes out of range spoils the tally, so after one, each is tried without it.
        for careful in (False, True):
            tally = self.new_tally(longest)
            for k, (codes, evidence, weight) in enumerate(examples):
                variants = _SUMS[1:] if careful and not self._in_range(codes, evidence) else _SUMS
                _, job = next(self._jobs(variants, codes, evidence, tally))
                job.count_into(tally, weight)
                if not job.run("RNAGC_OUTSIDE"):
                    break
                logs[k] = job.fields.score + self.offset(codes)
            else:
                return logs, tally
        raise AssertionError("logarithms went out of range")

    def _in_range(self, codes: Codes, evidence: Evidence) -> bool:
        return any(job.run("RNAGC_OUTSIDE") for _, job in self._jobs(("sum",), codes, evidence))

    def _verified(self, job: _Job, codes: Codes, evidence: Evidence) -> bool:
        return not job.unverified or self._in_range(codes, evidence)

    @cached_property
    def _sites(self) -> Floats:
        return pack_sites(self.kernels.layout, self.scores)

    @cached_property
    def _row_reader(self) -> RowReader:
        return RowReader(self.kernels.layout)

    def _model_numbers(self, variant: Variant, capacity: int | None) -> Any:
        """The sites, or with a capacity the length tables, as a buffer; None if they do not fit."""
        key = ("best64" if variant == "parser" else variant), capacity
        if key not in self._numbers:
            if capacity is None and variant == "best32" and self.scores.quantum:
                # Often all that is asked of energies, so their doubles are not worth keeping.
                numbers = as_numbers(
                    pack_sites(self.kernels.layout, self.scores), variant, self.step
                )
            elif capacity is None:
                numbers = as_numbers(self._sites, variant, self.step)
            else:
                lengths = pack_lengths(self.kernels.layout, self.scores, capacity)
                numbers = tails_as_numbers(lengths, variant, self.step)
            buffer = None if numbers is None else self.kernels[variant].ffi.from_buffer(numbers)
            self._numbers.setdefault(key, buffer)  # of two threads, the first one's stays alive
        return self._numbers[key]

    def _jobs(
        self,
        variants: Sequence[Variant],
        codes: Codes,
        evidence: Evidence,
        tally: Tally | None = None,
    ) -> Iterator[tuple[Variant, _Job]]:
        """A job, with its inputs set, for each variant that can take the weights."""
        n = len(codes)
        if n > jobs.LONGEST_SEQUENCE:
            raise jobs.TooLongError(f"a sequence may have at most {jobs.LONGEST_SEQUENCE:,} nt")
        capacity = tally.capacity if tally else length_capacity(self.kernels.layout, n)
        extra = {} if evidence is NO_EVIDENCE else evidence.weights()
        aligned = None if evidence.rows is None else self._row_reader.encode(evidence.rows.codes)
        for variant in variants:
            if aligned and variant == "best32":  # means are not whole numbers
                continue
            numbers = {name: as_numbers(x, variant, self.step) for name, x in extra.items()}
            if any(array is None for array in numbers.values()):
                continue
            sites = self._model_numbers(variant, None)
            if sites is None or (lengths := self._model_numbers(variant, capacity)) is None:
                continue
            kernel = self.kernels[variant]
            job = _Job(kernel, fields := kernel.ffi.new("rnagc_job *"), [])
            fields.length, fields.max_span = n, min(n, evidence.max_span or n)
            fields.weights, fields.length_weights, fields.length_capacity = sites, lengths, capacity
            job.point("sequence", codes)
            for name, array in numbers.items():
                job.point(name, np.ascontiguousarray(array))
            if evidence.groups is not None:
                job.point("groups", np.ascontiguousarray(evidence.groups, np.int32))
            if evidence.pairs is not None:
                job.point("pair_starts", evidence.pairs.left.searchsorted(np.arange(n + 1)))
                job.point("pair_columns", np.ascontiguousarray(evidence.pairs.right, np.int32))
                fields.listed_pairs_only = evidence.listed_pairs_only
            if aligned and evidence.rows:
                assert evidence.pairs and evidence.listed_pairs_only and not tally
                unit = 1.0 if variant in _SUMS else self.step
                fields.rows, fields.row_margin = len(evidence.rows.shares), self._row_reader.margin
                job.point("row_shares", evidence.rows.shares / unit)
                job.point("log_weights", self._sites)
                for name, array in aligned.items():
                    job.point(name, array)
            yield variant, job
