"""Parameter files of ViennaRNA (`vienna`) and of CONTRAfold and EternaFold (`contrafold`)."""

from __future__ import annotations

import re
from typing import Literal

_VIENNA = re.compile(r"^\W*##\s*RNAfold parameter file|^\s*#\s*(stack|\w+loops)\s*$", re.I | re.M)
_CONTRAFOLD = re.compile(
    r"^\W*(base_pair|terminal_mismatch|helix_stacking|helix_closing|dangle_left|dangle_right"
    r"|\w+_at_least|internal|bulge_0x1|multi|external)_\w+[ \t]+[-+.\d]",
    re.I | re.M,
)


def recognise(head: str) -> Literal["vienna", "contrafold"] | None:
    """The tool whose parameter file starts with this text."""
    # Model files and architectures quote source lines, which could look like anything.
    if re.search(r"\A\W*\{|^\s*architecture\s", head, re.M):
        return None
    if _VIENNA.search(head):
        return "vienna"
    return "contrafold" if _CONTRAFOLD.search(head) else None
