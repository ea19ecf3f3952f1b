"""The keywords by which a caller adds evidence about a sequence."""

from __future__ import annotations

from typing import TypedDict

from rnagc.dsl.errors import Error
from rnagc.runtime.engine.evidence import NO_EVIDENCE, Evidence


class Options(TypedDict, total=False):
    max_span: int | None
    """The most residues that a pair may cover, its own two included."""


def gather(options: Options) -> Evidence:
    if not options:
        return NO_EVIDENCE
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    span = options.get("max_span")
    if span is not None and span < 1:
        raise Error(f"max_span must be at least 1, not {span}")
    return Evidence(max_span=span)
