"""The choices that decide what training gives."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

from rnagc.dsl.errors import Error

METHODS = ("ml", "cml", "online", "em")
CHOICES = {
    "method": METHODS,
    "loss": ("likelihood", "hinge"),
    "optimiser": ("adam", "adagrad", "passive-aggressive"),
    "prior": ("start", "zero"),
    "tails": ("short", "free"),
}
PASSES = {"ml": 1, "cml": 50, "online": 3, "em": 20}
RATES = {"adam": 0.1, "adagrad": 0.3, "passive-aggressive": 1.0}

_DISCRIMINATIVE = ("cml", "online")
_READ_BY = {
    **dict.fromkeys(("passes", "patience", "tolerance"), ("cml", "online", "em")),
    **dict.fromkeys(("l2", "prior", "margin", "miss", "doubt", "extra"), _DISCRIMINATIVE),
    **dict.fromkeys(("loss", "optimiser", "rate", "batch", "average"), ("online",)),
    "pseudocount": ("ml", "em"),
    "tails": ("ml",),
}
_LEAST_WHOLE = {"passes": 1, "patience": 1, "batch": 1, "seed": 0, "longest": 1}


class TrainingError(Error):
    """Data or settings that training cannot use."""


class Settings(NamedTuple):
    method: str = "ml"
    pseudocount: float = 1.0
    """Added to the count of every transition, emission and length."""
    tails: str = "short"
    """A short tail falls at least as fast as a geometric fit to all the table's lengths."""
    frozen: Sequence[str] = ()
    """Tables that keep their starting values."""
    l2: float | Mapping[str, float] = 1.0
    """The precision of a Gaussian prior on each log weight; or by table, with "*" for the rest."""
    prior: str = "start"
    """The prior's mean: the starting model, or zero."""
    margin: float = 0.0
    """How far a rival structure must fall behind the reference for each pair that it adds."""
    miss: float | None = None
    """The same for each pair that it lacks; by default, `margin`."""
    doubt: float | None = None
    """Any structure may stand in for a reference, at this cost for each pair that it lacks."""
    extra: float | None = None
    """Its cost for each pair that it adds; by default, `doubt`."""
    loss: str = "likelihood"
    optimiser: str = "adam"
    rate: float | None = None
    """The step size; for passive-aggressive updates, its upper limit. See `RATES`."""
    batch: int = 32
    average: bool = True
    """Whether the result is an average of the steps, in which the later ones weigh more."""
    passes: int | None = None
    """The most passes over the data. See `PASSES`."""
    patience: int | None = None
    """Stop after this many passes without a better F on the validation data."""
    tolerance: float = 1e-6
    """Stop when a pass changes the loss by less than this share of it."""
    balance: float = 0.0
    """A record's weight is divided by its family's size to this power."""
    length_power: float = 0.0
    """A record's weight is divided by its length to this power."""
    longest: int | None = None
    """Longer records are left out."""
    seed: int = 0

    def checked(self) -> Settings:
        """These settings with the defaults of the method filled in, if they make sense."""
        for name, value in self._asdict().items():
            if name in CHOICES and value not in CHOICES[name]:
                raise TrainingError(f"{name} must be {' or '.join(CHOICES[name])}, not {value!r}")
            if name in CHOICES or name in ("frozen", "average"):
                continue
            if value is not None or self._field_defaults[name] is not None:
                for number in value.values() if isinstance(value, Mapping) else [value]:
                    _check_number(name, number)
        for name, methods in _READ_BY.items():
            if self.method not in methods and getattr(self, name) != self._field_defaults[name]:
                used = " and ".join(methods)
                raise TrainingError(f"{name} is a setting of {used}, not of {self.method}")
        if self.loss == "hinge" and not (self.margin or self.miss):
            raise TrainingError("the hinge loss needs a margin")
        if self.extra is not None and self.doubt is None:
            raise TrainingError("extra needs doubt")
        return self._replace(
            extra=self.doubt if self.extra is None else self.extra,
            frozen=[self.frozen] if isinstance(self.frozen, str) else list(self.frozen),
            miss=self.margin if self.miss is None else self.miss,
            rate=RATES[self.optimiser] if self.rate is None else self.rate,
            passes=self.passes or PASSES[self.method],
        )

    def relevant(self) -> dict[str, Any]:
        """Those that the method reads, as JSON values."""
        return {
            name: dict(value) if isinstance(value, Mapping) else value
            for name, value in self._asdict().items()
            if self.method in _READ_BY.get(name, METHODS)
        }


def _check_number(name: str, number: Any) -> None:
    if name in _LEAST_WHOLE:
        if not isinstance(number, Integral) or int(number) < _LEAST_WHOLE[name]:
            least = _LEAST_WHOLE[name]
            raise TrainingError(f"{name} must be a whole number from {least}, not {number!r}")
    elif not isinstance(number, Real) or not 0 <= float(number) < math.inf:
        raise TrainingError(f"{name} must be a finite number from 0, not {number!r}")
