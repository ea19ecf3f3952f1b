"""How a sum over all sequences, or a conversion, fails."""

from rnagc.dsl.errors import Error
from rnagc.dsl.grammar import Alternative


class ConversionError(Error):
    """A model that cannot be converted as asked."""


class NoSumError(ConversionError):
    """The sum over all sequences is too large to work out, or has no closed form."""


def at(rule: Alternative, reason: str) -> str:
    return f"{rule.position.file}:{rule.position.line}: {reason}"
