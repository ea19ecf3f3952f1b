"""The wording of every diagnostic, pinned in diagnostics.txt.

To add a case, write its title, its source and `---` there. To accept the present output, run

    RNAGC_ACCEPT=1 pytest tests/dsl/test_dsl_diagnostics.py
"""

import os
import re
from pathlib import Path

import pytest

from rnagc.dsl.diagnostics import WORDING
from rnagc.dsl.reader import GrammarError, parse

GOLDEN = Path(__file__).with_name("diagnostics.txt")
CASE = re.compile(r"^=== ([^\n]*)\n(.*?)^---\n(.*?)(?=^=== |\Z)", re.MULTILINE | re.DOTALL)


def output(source):
    try:
        return "\n".join(parse(source, "t.rnag").warnings)
    except GrammarError as error:
        return str(error)


def cases():
    text = GOLDEN.read_text(encoding="utf-8")
    if os.environ.get("RNAGC_ACCEPT"):
        text = CASE.sub(lambda case: f"=== {case[1]}\n{case[2]}---\n{output(case[2])}\n\n", text)
        GOLDEN.write_text(text.rstrip() + "\n", encoding="utf-8")
    return CASE.findall(text)


CASES = cases()


@pytest.mark.parametrize(("title", "source", "expected"), CASES, ids=[case[0] for case in CASES])
def test_wording(title, source, expected):
    assert expected.strip()
    assert output(source) == expected.strip()


def test_every_kind_has_a_case():
    pinned = set(re.findall(r"\[([a-z-]+)\]$", "".join(case[2] for case in CASES), re.MULTILINE))
    # These two need overrides or several files, and are in test_dsl_source.py.
    assert set(WORDING) - pinned == {"bad-override", "circular-extends"}
