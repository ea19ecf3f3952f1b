from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of data sets and reference answers beside the checkout, which may be absent."""
    if not SHARED.is_dir():
        pytest.skip("needs the data in ../shared")
    return SHARED
