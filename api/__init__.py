"""rnagc: a compiler for RNA secondary structure models."""

from rnagc.dsl.errors import Error

__all__ = ["Error"]
