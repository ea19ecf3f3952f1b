"""How a sum over all sequences, or a conversion, fails."""

from rnagc.dsl.errors import Error
from rnagc.dsl.grammar import Alternative


class ConversionError(Error):
    """A model that cannot be converted as asked."""


class NoSumError(ConversionError):
    """The sum over all sequences is too large to work out, or has no closed form."""


class NotLocalError(ConversionError):
    """Tables that each sum to one cannot hold this model exactly."""


class MeanLengthError(ConversionError):
    """A mean length that no factor per residue gives."""

    def __init__(self, mean: float, nearest: float | None) -> None:
        super().__init__(mean, nearest)
        self.mean, self.nearest = mean, nearest

    def __str__(self) -> str:
        nearest = "" if self.nearest is None else f"; the nearest is {self.nearest:.6g}"
        return f"no factor per residue gives this model a mean length of {self.mean:g}{nearest}"


def at(rule: Alternative, reason: str) -> str:
    return f"{rule.position.file}:{rule.position.line}: {reason}"
