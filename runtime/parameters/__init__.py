"""A model's numbers: their ties, units and files, and the score tables that kernels read."""
