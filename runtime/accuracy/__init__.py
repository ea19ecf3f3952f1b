"""Scoring predicted structures against references."""
