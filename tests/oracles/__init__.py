"""Slow, plain implementations that the tests trust. They share no code with the generator."""
