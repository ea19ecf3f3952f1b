"""Pictures of how good a model is: SEN-PPV curves, learning curves and reliability."""

import json
from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from rnagc.dsl.errors import Error
from rnagc.runtime.accuracy.report import Report
from rnagc.runtime.formats import FormatError
from rnagc.runtime.formats.streams import StrPath, label, open_input
from rnagc.runtime.model import Model
from rnagc.runtime.plots import style
from rnagc.runtime.plots.inputs import Probabilities, Structure, listed, partners_of
from rnagc.runtime.plots.picture import Picture

_MARKERS = "os^Dv<>P"  # so that colour is never the only difference
_CUTOFF = 0.001
_BINS = 10


def sen_ppv(reports: Mapping[str, Report | StrPath], *, title: str = "") -> Picture:
    """Pooled sensitivity against PPV, for named reports of `evaluate` or their JSON files.

    A report with a sweep is a curve, marked at its best F. Any other is a point.
    """
    if not reports:
        raise Error("there are no reports to draw")
    picture = Picture.titled(title, 5.5, 5.5 + 0.22 * len(reports))
    axes = picture.add_subplot(xlim=(0, 1), ylim=(0, 1), xlabel="PPV", ylabel="sensitivity")
    axes.set_aspect("equal")
    for f in (0.2, 0.4, 0.6, 0.8):
        ppv = np.linspace(f / (2 - f), 1, 200)
        axes.plot(ppv, f * ppv / (2 * ppv - f), color=style.PALE, linewidth=0.8)
        axes.text(0.99, f / (2 - f), f"F = {f}", color=style.GREY, size=8, ha="right", va="top")
    handles, labels = [], []
    for (name, report), colour, marker in zip(
        reports.items(), cycle(style.SERIES), cycle(_MARKERS)
    ):
        ppv, sen, fs = _sweep(name, report).T
        look = {"marker": marker, "markevery": [int(fs.argmax())], "markeredgecolor": "white"}
        line = "-" if len(fs) > 1 else ""
        handles += axes.plot(ppv, sen, linestyle=line, color=colour, markersize=9, gid="sweep")
        handles[-1].set(**look)
        labels.append(f"{style.shown(name, 45)} (F = {fs.max():.3f})")
    style.legend(axes, handles, labels)
    return picture


def _sweep(name: str, report: Report | StrPath) -> style.Floats:
    """A row of PPV, sensitivity and F for each gamma."""
    try:
        if isinstance(report, Mapping):
            content: Any = report
        else:
            name = label(report)
            with open_input(report) as stream:
                content = json.load(stream)
        rows = content["sweep"] if "sweep" in content else [content["exact"]["pooled"]]
        figures = np.array([[row["ppv"], row["sen"], row["f"]] for row in rows], np.float64)
        if figures.ndim == 2 and figures.min() >= 0 and figures.max() <= 1:
            return figures
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
        pass
    raise FormatError("this is not a report of `rnagc evaluate --json`", name)


def learning(models: Model | Mapping[str, Model], *, title: str = "") -> Picture:
    """The loss after each pass of training and, if there was a validation set, its F.

    A large marker shows the pass that was kept.
    """
    named = {models.grammar.name: models} if isinstance(models, Model) else models
    if not named:
        raise Error("there are no models to draw")
    histories = [_history(name, model) for name, model in named.items()]
    validated = any(np.isfinite(history[:, 2]).any() for history in histories)
    picture = Picture.titled(title, 5 + 4 * validated, 3.6 + 0.22 * len(named))
    panels = picture.subplots(1, 1 + validated, squeeze=False)[0]
    for column, (axes, what) in enumerate(zip(panels, ("loss", "validation F"), strict=False), 1):
        axes.set(xlabel="pass", ylabel=what)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.spines[["top", "right"]].set_visible(False)
        for model, history, colour, marker in zip(
            named.values(), histories, cycle(style.SERIES), cycle(_MARKERS)
        ):
            kept = np.flatnonzero(history[:, 0] == model.provenance.get("kept_pass")).tolist()
            look = {"color": colour, "marker": marker, "markevery": kept, "markersize": 8}
            axes.plot(history[:, 0], history[:, column], **look)
    style.legend(panels[0], panels[0].get_lines(), list(named))
    return picture


def _history(name: str, model: Model) -> style.Floats:
    """A row of number, loss and validation F (or NaN) for each pass."""
    try:
        rows = model.provenance["history"]
        table = [[row["pass"], row["loss"], row.get("validation_f")] for row in rows]
        return np.array(table, np.float64).reshape(len(table) or -1, 3)
    except (ValueError, TypeError, LookupError, OverflowError):
        raise Error(
            f"{name} has no history of passes: only the methods cml, online and em leave one"
        ) from None


def reliability(cases: Iterable[tuple[Probabilities, Structure]], *, title: str = "") -> Picture:
    """How often pairs of each probability are in the reference, over (probabilities, reference).

    Pairs with a probability up to 0.001 are left out. The cases are read one at a time.
    """
    counts, predicted, correct = totals = np.zeros((3, _BINS))
    for probabilities, reference in cases:
        (left, right, values), length = listed(probabilities, _CUTOFF)
        bins = np.minimum((values * _BINS).astype(int), _BINS - 1)
        found = partners_of(reference, length)[left] == right
        totals += [np.bincount(bins, weights, _BINS) for weights in (None, values, found)]
    if not counts.any():
        raise Error("there are no probable pairs to draw")
    picture = Picture.titled(title, 5, 6)
    axes, below = picture.subplots(2, sharex=True, height_ratios=[4, 1])
    axes.plot([0, 1], [0, 1], color=style.GREY, linestyle="--", linewidth=1)
    used = counts > 0
    curve = predicted[used] / counts[used], correct[used] / counts[used]
    axes.plot(*curve, "o-", color=style.BLUE, clip_on=False, gid="reliability")
    axes.set(xlim=(0, 1), ylim=(0, 1), ylabel="fraction in the reference")
    axes.text(0.97, 0.03, "overconfident", color=style.GREY, ha="right")
    axes.text(0.03, 0.97, "underconfident", color=style.GREY, va="top")
    below.bar((np.arange(_BINS) + 0.5) / _BINS, counts, 0.9 / _BINS, color=style.SKY, log=True)
    below.set(xlabel="predicted pair probability", ylabel="pairs", ylim=(0.5, None))
    return picture
