"""Where the generator's own files are."""

from pathlib import Path

_ROOT = Path(__file__).parent.parent
TEMPLATES = _ROOT / "templates"
GENERATOR = (_ROOT / "dsl", _ROOT / "codegen", TEMPLATES)
"""The folders whose contents decide what is generated."""
