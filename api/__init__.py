"""rnagc: a compiler for RNA secondary structure models."""

from rnagc.dsl.errors import Error
from rnagc.runtime.formats import Record, read

__all__ = ["Error", "Record", "read"]
