"""Compiling generated C for this CPU, and declaring its interface to cffi."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal, TypeAlias

from rnagc.codegen.paths import TEMPLATES
from rnagc.dsl.errors import Error

Variant: TypeAlias = Literal["best32", "best64", "parser", "sum", "logsum"]
"""The semirings and number types of numbers.h. One C file is compiled once for each."""

HEADER = TEMPLATES / "rnagc.h"


class BuildError(Error):
    """The C compiler is missing, or it failed."""


@cache
def cpu_features() -> str:
    """What `-march=native` depends on. Clusters share one home folder between unlike nodes."""
    system = os.uname()
    with suppress(OSError), open("/proc/cpuinfo", encoding="ascii") as lines:
        for line in lines:
            if line.startswith(("flags", "Features")):
                return f"{system.machine} {line}"
    return f"{system.sysname} {system.machine} {system.nodename}"


def flags(variant: Variant) -> list[str]:
    # Not -ffast-math: it would drop the infinities and the checks that the kernels rely on.
    native = "-march=native" if os.uname().machine == "x86_64" else "-mcpu=native"
    return [
        "-std=gnu11",
        "-O1" if variant in ("parser", "logsum") else "-O2",
        "-ftree-vectorize",
        "-ffp-contract=fast",
        "-fno-math-errno",
        "-fPIC",
        "-pthread",
        "-shared",
        native,
        f"-DRNAGC_{variant.upper()}",
        *os.environ.get("RNAGC_CFLAGS", "").split(),
    ]


def compile_kernel(source: Path, variant: Variant, library: Path) -> None:
    import shlex
    import shutil
    import subprocess

    chosen = shlex.split(os.environ.get("CC", ""))
    compiler = chosen or [next(filter(shutil.which, ("cc", "gcc", "clang")), "cc")]
    if not shutil.which(compiler[0]):
        raise BuildError(
            f"no C compiler: {compiler[0]!r} was not found; install gcc or clang "
            "(for example `apt install gcc` or `xcode-select --install`), or set CC"
        )
    command = [*compiler, *flags(variant), f"-I{TEMPLATES}", str(source), "-o", str(library), "-lm"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        lines = done.stderr.splitlines() or [f"exit status {done.returncode}"]
        cause = next((line for line in lines if "error" in line), lines[-1])
        raise BuildError(f"the C compiler {compiler[0]!r} failed: {cause}")


def declare_interface(module: Path) -> None:
    """Write the header as a cffi module, which later loads without parsing any C."""
    import io

    from cffi import FFI
    from cffi.recompiler import make_py_source

    ffi, text = FFI(), io.StringIO()
    ffi.cdef(HEADER.read_text(encoding="utf-8"))
    make_py_source(ffi, module.stem, text)
    module.write_text(text.getvalue(), encoding="utf-8")
