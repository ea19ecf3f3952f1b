"""The options by which commands take evidence."""

from __future__ import annotations

import math

import click

from rnagc.runtime.evidence.probing import Deigan, Method, Reagent, method_of
from rnagc.runtime.evidence.sources import Files, Sources

_PATH = click.Path(readable=False)

OPTIONS = {
    "reads_constraints": click.option(
        "-C",
        "--constraints",
        "reads_constraints",
        is_flag=True,
        help="Take the line under each sequence as its constraint, in the notation .x|<>()",
    ),
    "constraint": click.option(
        "--constraint", metavar="TEXT", help="One constraint for every sequence."
    ),
    "shape": click.option(
        "--shape",
        type=_PATH,
        metavar="PATH",
        help="SHAPE reactivities: a file, or a folder with a file named after each record.",
    ),
    "shape_method": click.option(
        "--shape-method",
        metavar="METHOD",
        help="deigan, deigan:SLOPE,INTERCEPT, learned, or a file from `rnagc calibrate`.  "
        "[default: deigan:1.8,-0.6]",
    ),
    "dms": click.option("--dms", type=_PATH, metavar="PATH", help="DMS reactivities, likewise."),
    "dms_method": click.option(
        "--dms-method", metavar="METHOD", help="Likewise, except that none comes ready learned."
    ),
    "scores": click.option(
        "--scores",
        type=_PATH,
        metavar="PATH",
        help="Soft scores in the model's unit, in lines of 'unpaired I SCORE', 'paired I SCORE' "
        "or 'pair I J SCORE': a file or a folder.",
    ),
    "max_span": click.option(
        "--max-span",
        type=click.IntRange(1),
        metavar="N",
        help="The most residues that a pair may cover. This saves time and memory.",
    ),
}


def sources(
    reads_constraints: bool,
    constraint: str | None,
    shape: str | None,
    shape_method: str | None,
    dms: str | None,
    dms_method: str | None,
    scores: str | None,
    max_span: int | None,
) -> Sources:
    if reads_constraints and constraint is not None:
        raise click.UsageError("give either -C or --constraint, not both")
    methods = _method("shape", shape, shape_method), _method("dms", dms, dms_method)
    soft, by_shape, by_dms = (None if x is None else Files(x) for x in (scores, shape, dms))
    return Sources(max_span, constraint, reads_constraints, soft, by_shape, by_dms, *methods)


def _method(reagent: Reagent, path: str | None, text: str | None) -> Method | None:
    if text is None:
        return None
    if path is None:
        raise click.UsageError(f"--{reagent}-method needs --{reagent}")
    if not text.startswith("deigan:"):
        return method_of(text, reagent)
    try:
        slope, intercept = map(float, text.removeprefix("deigan:").split(","))
    except ValueError:
        slope = intercept = math.nan
    if not math.isfinite(slope + intercept):
        raise click.UsageError(f"--{reagent}-method: expected two numbers, as in deigan:1.8,-0.6")
    return Deigan(slope, intercept)
