"""How a sum over all sequences, or a conversion, fails."""

from rnagc.dsl.errors import Error
from rnagc.dsl.grammar import Alternative


class ConversionError(Error):
    """A model that cannot be converted as asked."""


def at(rule: Alternative, reason: str) -> str:
    return f"{rule.position.file}:{rule.position.line}: {reason}"
