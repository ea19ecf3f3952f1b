"""Nothing that happens to the cache blocks the next run."""

import os
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from running import COMMAND, environment, spawn

import rnagc

SCORE = ("score", "-", "-m", "nussinov")  # the kernel that is quickest to build
INPUT, OUTPUT = "GAAAC\n(...)\n", "GAAAC\n(...) (  0.00)\n"


def works(cache, **changes):
    result = spawn(*SCORE, stdin=INPUT, RNAGC_CACHE=cache, **changes)
    return (result.returncode, result.stdout, result.stderr) == (0, OUTPUT, "")


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    """A compiler that copies the finished kernel, which spares these tests a dozen builds."""
    library = rnagc.load("nussinov").engine.kernels.library("parser") / "kernel.so"
    text = f'while [ "$1" != -o ]; do shift; done; sleep 0.3; cp "{library}" "$2"'
    return script(tmp_path_factory.mktemp("compiler") / "cc", text)


def test_eight_processes_at_once(tmp_path, stand_in):
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda _: works(tmp_path, CC=stand_in), range(8)))
    kinds = sorted(entry.name.split("-")[0] for entry in tmp_path.iterdir())
    assert kinds == ["grammar", "interface", "parser"]


def test_a_killed_build_and_then_damaged_entries(tmp_path, stand_in):
    cache = tmp_path / "cache"
    stalling = script(tmp_path / "cc", f'echo > "{tmp_path}/started"; sleep 60')
    os.mkfifo(tmp_path / "started")
    (path := tmp_path / "in.dbn").write_text(INPUT)
    with subprocess.Popen(
        [*COMMAND, "score", path, "-m", "nussinov"],
        env=environment(RNAGC_CACHE=cache, CC=stalling),
        start_new_session=True,
    ) as process:
        (tmp_path / "started").read_text()
        os.killpg(process.pid, signal.SIGKILL)
    assert works(cache, CC=stand_in)

    files = [f for f in cache.glob("[!.]*/*") if f.suffix in (".so", ".pickle", ".py")]
    assert len(files) == 3
    for file in files:
        file.write_bytes(file.read_bytes()[:100])
    assert works(cache, CC=stand_in)
    assert works(cache, CC="absent")


def test_a_cache_that_cannot_be_written(tmp_path, stand_in):
    (tmp_path / "file").touch()  # unlike a read-only folder, this stops root as well
    assert works(tmp_path / "file/cache", CC=stand_in)


def test_a_missing_compiler_gets_one_line_for_any_number_of_records(tmp_path):
    result = spawn(*SCORE, stdin=INPUT * 3, RNAGC_CACHE=tmp_path, PATH=tmp_path, CC="")
    (line,) = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (1, "")
    assert "install gcc or clang" in line


@pytest.mark.skipif(not shutil.which("clang"), reason="needs clang")
def test_clang(tmp_path):
    assert works(tmp_path, CC="clang")
