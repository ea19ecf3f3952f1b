"""Remake the built-in energy models from the parameter sets in ViennaRNA's Python package.

python scripts/remake_energies.py
"""

from __future__ import annotations

import importlib
import tempfile
from pathlib import Path

from rnagc.dsl.reader import read_grammar
from rnagc.dsl.source import BUILT_IN, load_source
from rnagc.runtime.exchange import vienna
from rnagc.runtime.parameters.files import ModelFile, write_model

SETS = {
    "turner2004": (
        "Turner 2004 free energies, as ViennaRNA applies them by default",
        "Mathews, Disney, Childs, Schroeder, Zuker and Turner 2004, PNAS 101:7287; "
        "Turner and Mathews 2010, Nucleic Acids Res. 38:D280",
    ),
    "turner1999": (
        "Turner 1999 free energies",
        "Mathews, Sabina, Zuker and Turner 1999, J. Mol. Biol. 288:911",
    ),
    "andronescu2007": (
        "Free energies estimated from known structures and melting experiments",
        "Andronescu, Condon, Hoos, Mathews and Murphy 2007, Bioinformatics 23:i19",
    ),
}


def remake(folder: Path = BUILT_IN) -> None:
    package = importlib.import_module("RNA")
    grammar = read_grammar(load_source(BUILT_IN / f"{vienna.ARCHITECTURE}.rnag"))
    for name, (description, credit) in SETS.items():
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, f"{name}.par")
            file.write_text(getattr(package, f"parameter_set_rna_{name}"), encoding="utf-8")
            parameters = vienna.read_par(file, grammar)
        provenance = {
            "description": description,
            "credit": credit,
            "source": f"rna_{name}.par of the ViennaRNA Package {package.__version__} "
            "(Lorenz et al. 2011, Algorithms Mol. Biol. 6:26)",
            "command": "python scripts/remake_energies.py",
        }
        model = ModelFile(grammar.source, parameters, "best", provenance=provenance)
        write_model(folder / f"{name}.json.gz", grammar, model)


if __name__ == "__main__":
    remake()
