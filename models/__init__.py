"""The built-in architectures and their parameters."""
