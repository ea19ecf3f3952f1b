"""How large an architecture may be. Each limit is far above real use, and is checked early."""

FILE_SIZE = 200_000
"""Characters in one file."""
STATEMENT_SIZE = 20_000
"""Characters in one statement, not counting comments or runs of spaces."""
EXPANDED_SIZE = 500_000
"""Characters of alternatives, counted again for each instance of their nonterminal."""
FILES = 16
"""Files in one chain of `extends`."""
NAME_LENGTH = 64
NESTING = 10
"""Brackets inside brackets."""
OPERATORS = 100
"""Operators in one expression, or limits that a length table takes from its definition."""
NUMBER = 1_000_000
"""The magnitude of any number, written or computed."""
LENGTH = 10_000
"""A bound of a run or of a length table."""
STEM = 200
"""Pairs that a stem has to count."""
SLOTS = 10
"""Residues that index one table."""
CONTEXT = 10
"""Context residues on one side of a nonterminal."""
ENTRIES = 25_000_000
"""Entries of all tables together, as they lie in memory."""
TIED_ENTRIES = 200_000
"""Entries that all `@same` and `@fix` patterns name together."""
ITEMS = 64
"""Items, or factors, in one alternative."""
ALTERNATIVES = 2_000
"""Alternatives, once parameters and stems are expanded."""
DIAGNOSTICS = 50
"""Errors that one run reports."""
