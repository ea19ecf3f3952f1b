import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
STRICT = "-Wall -Wextra -Werror"


def exercise(first, last, **environment):
    """Seed -1 is a grammar that reaches the fast paths; the others are random."""
    path = os.pathsep.join([str(HERE.parent), os.environ.get("PYTHONPATH", "")])
    done = subprocess.run(
        [sys.executable, str(HERE / "exercise.py"), str(first), str(last)],
        env=os.environ | {"PYTHONPATH": path} | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-4000:]
    assert len(done.stdout.splitlines()) == last - first
    assert "logsum" not in done.stdout  # which would hide a NaN from the faster kernel


def test_kernels_are_clean_under_the_sanitizers():
    if not shutil.which("gcc"):
        pytest.skip("needs gcc")
    library = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
    if not os.path.isabs(library):
        pytest.skip("needs AddressSanitizer")
    flags = "-O0 -fsanitize=address,undefined -fno-sanitize-recover=all -DRNAGC_GUARD_ARRAYS"
    exercise(
        *map(int, os.environ.get("RNAGC_TEST_SEEDS", "-1:1").split(":")),
        CC="gcc",
        RNAGC_CFLAGS=f"{STRICT} {flags}",
        LD_PRELOAD=library,
        ASAN_OPTIONS="detect_leaks=0",
    )


@pytest.mark.parametrize(("compiler", "grammar"), [("gcc", 2), ("clang", -1)])
def test_kernels_compile_without_warnings(compiler, grammar, tmp_path):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    exercise(grammar, grammar + 1, CC=compiler, RNAGC_CFLAGS=STRICT, RNAGC_CACHE=str(tmp_path))
