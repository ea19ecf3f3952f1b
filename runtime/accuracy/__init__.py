"""Scoring predicted structures against references. Nothing here knows a model."""

from rnagc.runtime.accuracy.consensus import evaluate_consensus, row_structures
from rnagc.runtime.accuracy.counting import COUNTS, MEASURES, compare, count, measure, pack
from rnagc.runtime.accuracy.matching import match
from rnagc.runtime.accuracy.provenance import fingerprint, overlap
from rnagc.runtime.accuracy.report import GAMMAS, Report, bootstrap, evaluate
from rnagc.runtime.accuracy.text import format_report

__all__ = [
    "COUNTS",
    "GAMMAS",
    "MEASURES",
    "Report",
    "bootstrap",
    "compare",
    "count",
    "evaluate",
    "evaluate_consensus",
    "fingerprint",
    "format_report",
    "match",
    "measure",
    "overlap",
    "pack",
    "row_structures",
]
