"""Fitting an architecture's parameters to data. `trainer.train` is the way in."""
