"""Print each RNA's structure, and under it the residues whose pairing is in doubt."""

import sys

import numpy as np

import rnagc

model = rnagc.load()
for record in rnagc.read(sys.argv[1] if len(sys.argv) > 1 else "examples/rnas.fa"):
    ensemble = model.ensemble(record.sequence)
    doubtful = abs(ensemble.unpaired_probabilities - 0.5) < 0.3
    marks = "".join(np.where(doubtful, "?", " "))
    print(f">{record.name}", record.sequence, ensemble.mea().structure, marks, sep="\n")
