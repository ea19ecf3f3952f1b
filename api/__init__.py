"""rnagc: a compiler for RNA secondary structure models."""

from rnagc.dsl.errors import Error
from rnagc.runtime.ensemble import Ensemble, Prediction
from rnagc.runtime.formats import Record, read
from rnagc.runtime.loading import load
from rnagc.runtime.model import Model

__all__ = ["Ensemble", "Error", "Model", "Prediction", "Record", "load", "read"]
