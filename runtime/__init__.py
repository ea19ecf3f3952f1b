"""Everything that works on any architecture: models, folding, training and files."""
