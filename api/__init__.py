"""rnagc: a compiler for RNA secondary structure models."""

from importlib import import_module
from typing import TYPE_CHECKING

from rnagc.dsl.errors import Error as Error

if TYPE_CHECKING:
    from rnagc.runtime import plots
    from rnagc.runtime.checking import Check as Check
    from rnagc.runtime.checking import check as check
    from rnagc.runtime.cluster import connect as connect
    from rnagc.runtime.compiling import compile as compile
    from rnagc.runtime.consensus.components import Averaged as Averaged
    from rnagc.runtime.consensus.components import EachRow as EachRow
    from rnagc.runtime.consensus.components import Phylogenetic as Phylogenetic
    from rnagc.runtime.consensus.covariation import Covariation as Covariation
    from rnagc.runtime.consensus.estimator import Consensus as Consensus
    from rnagc.runtime.consensus.estimator import alifold as alifold
    from rnagc.runtime.consensus.evaluation import evaluate_alignments as evaluate_alignments
    from rnagc.runtime.consensus.methods import Method as Method
    from rnagc.runtime.consensus.training import train_consensus as train_consensus
    from rnagc.runtime.conversion.schemes import convert as convert
    from rnagc.runtime.emission.generation import Distribution as Distribution
    from rnagc.runtime.emission.generation import distribution as distribution
    from rnagc.runtime.emission.generation import emit as emit
    from rnagc.runtime.ensemble import Ensemble as Ensemble
    from rnagc.runtime.ensemble import Prediction as Prediction
    from rnagc.runtime.evaluation import evaluate as evaluate
    from rnagc.runtime.evaluation import tuned as tuned
    from rnagc.runtime.evidence.likelihood import Likelihood as Likelihood
    from rnagc.runtime.evidence.probing import Deigan as Deigan
    from rnagc.runtime.formats import Alignment as Alignment
    from rnagc.runtime.formats import Record as Record
    from rnagc.runtime.formats import read as read
    from rnagc.runtime.formats import read_alignments as read_alignments
    from rnagc.runtime.formats import read_reactivities as read_reactivities
    from rnagc.runtime.loading import load as load
    from rnagc.runtime.model import Model as Model
    from rnagc.runtime.training.trainer import train as train

    plot = plots

# Each name is imported from its module of rnagc.runtime when first used, so that start-up pays
# only for what is needed. Type checkers read the imports above.
_MODULES = {
    "alifold": "consensus.estimator",
    "Consensus": "consensus.estimator",
    "evaluate_alignments": "consensus.evaluation",
    "train_consensus": "consensus.training",
    "read_alignments": "formats",
    "Alignment": "formats",
    "Method": "consensus.methods",
    "Averaged": "consensus.components",
    "EachRow": "consensus.components",
    "Phylogenetic": "consensus.components",
    "Covariation": "consensus.covariation",
    "Check": "checking",
    "check": "checking",
    "compile": "compiling",
    "connect": "cluster",
    "Deigan": "evidence.probing",
    "Likelihood": "evidence.likelihood",
    "read_reactivities": "formats",
    "convert": "conversion.schemes",
    "Distribution": "emission.generation",
    "distribution": "emission.generation",
    "emit": "emission.generation",
    "Ensemble": "ensemble",
    "Model": "model",
    "Prediction": "ensemble",
    "Record": "formats",
    "evaluate": "evaluation",
    "train": "training.trainer",
    "tuned": "evaluation",
    "load": "loading",
    "read": "formats",
}

__version__ = "0.1.0"

if not TYPE_CHECKING:
    __all__ = ["Error", *_MODULES]

    def __getattr__(name):
        if name == "plot":  # not in __all__, as it needs an extra
            return import_module("rnagc.runtime.plots")
        if name not in _MODULES:
            raise AttributeError(f"module 'rnagc' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"rnagc.runtime.{_MODULES[name]}"), name)
        return value

    def __dir__():
        return __all__
