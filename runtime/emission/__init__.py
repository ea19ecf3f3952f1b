"""The sequences and structures that a probabilistic model generates."""
