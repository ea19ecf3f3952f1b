"""A report as tables of text."""

from collections.abc import Sequence

from rnagc.runtime.accuracy.counting import MEASURES
from rnagc.runtime.accuracy.report import Report
from rnagc.runtime.formats.records import one_line

_HEADINGS = [name.upper() for name in MEASURES]


def format_report(report: Report) -> str:
    """The result of `evaluate` or `evaluate_consensus`. Figures are in per cent."""
    if "rows" in report:
        processes = {"columns": "Process 1, on columns", "rows": "Process 2, on rows"}
        parts = (
            f"{title}: {format_report(report[k])}" for k, title in processes.items() if report[k]
        )
        return "\n".join(parts)

    knots = "included" if report["pseudoknots"] else "counted as unpaired"
    lines = [f"{report['sequences']} structures; pseudoknots {knots}; figures in per cent"]
    if "decoder" in report:
        gamma = "" if "sweep" in report or not report["gamma"] else f", gamma {report['gamma']}"
        lines.append(f"architecture {report['architecture']}, decoder {report['decoder']}{gamma}")
    if "sweep" in report:
        rows = [[f"{row['gamma']:.4g}", *_percent(row)] for row in report["sweep"]]
        lines += _table(["gamma", *_HEADINGS], rows)
        lines += ["", f"Best pooled F at gamma {report['gamma']:.4g}, chosen on these data:"]

    rows = []
    for metric, rule in (("exact", "exact"), ("slip", "with slip")):
        for average, figures in report[metric].items():
            rows.append([f"{average.replace('_', ' ')}, {rule}", *_percent(figures)])
            if "interval" in figures:
                rows[-1].append(" to ".join(f"{100 * x:.1f}" for x in figures["interval"]["f"]))
    interval = (
        [f"{report['bootstrap']['confidence']:.0%} interval of F"] if "bootstrap" in report else []
    )
    lines += _table(["", *_HEADINGS, *interval], rows)

    if "families" in report:
        rows = [
            [one_line(name), str(family["sequences"]), *_percent(family["exact"]["pooled"])]
            for name, family in report["families"].items()
        ]
        lines += _table(["family (pooled, exact)", "structures", *_HEADINGS], rows)
    if "overlap" in report:
        seen, unseen = report["overlap"]["sequences"], report["overlap"]["unseen"]
        lines += ["", f"{seen} of {report['sequences']} sequences are in the training data."]
        if seen and unseen:
            lines.append(f"Pooled F without them: {100 * unseen['pooled']['f']:.1f}")
    return "\n".join(lines) + "\n"


def _percent(figures: Report) -> list[str]:
    return [f"{100 * figures[name]:z.1f}" for name in MEASURES]


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """A blank line, then the table: its first column flush left and the others flush right."""
    first, *widths = (max(map(len, column)) for column in zip(headings, *rows, strict=True))
    return [""] + [
        "  ".join([label.ljust(first), *map(str.rjust, cells, widths)])
        for label, *cells in (headings, *rows)
    ]
