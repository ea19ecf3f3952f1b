"""An architecture's source to loaded kernels, through the cache.

With the cache warm this imports neither the parser nor the generator, and calls no compiler.
"""

from __future__ import annotations

import pickle
import sys
import threading
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import _cffi_backend

from rnagc.codegen import toolchain
from rnagc.codegen.cache import digest, digest_files, entry
from rnagc.codegen.layout import Layout
from rnagc.codegen.paths import GENERATOR, TEMPLATES
from rnagc.codegen.toolchain import Variant
from rnagc.dsl.grammar import Grammar, Source

C_FILE = "kernel.c"
_DESCRIPTION = "description.pickle"  # only ever read from our own cache, never from a model file


class Kernel(NamedTuple):
    ffi: Any
    lib: Any


class Kernels:
    """The kernels of one architecture. Each variant is built when it is first asked for."""

    def __init__(self, source: Source, shipped: Path | None, stacks: bool) -> None:
        self.shipped = shipped
        texts = [text for _, text in source.files]
        key = digest(texts, source.overrides, stacks, _generator(), sys.implementation.cache_tag)
        self.folder = entry(f"grammar-{key}", lambda new: _generate(source, stacks, new), shipped)
        grammar, layout, code = pickle.loads((self.folder / _DESCRIPTION).read_bytes())
        self.grammar: Grammar = grammar._replace(source=source)
        self.layout: Layout = layout
        self._code: str = code
        self._loaded: dict[Variant, Kernel] = {}
        self._lock = threading.Lock()

    def __getitem__(self, variant: Variant) -> Kernel:
        if variant not in self._loaded:
            with self._lock:  # or every thread of a batch would build it
                if variant not in self._loaded:
                    ffi = _interface(self.shipped)
                    library = self.library(variant) / "kernel.so"
                    self._loaded[variant] = Kernel(ffi, ffi.dlopen(str(library)))
        return self._loaded[variant]

    def library(self, variant: Variant) -> Path:
        """The cache entry that holds the variant, built for this CPU."""
        key = digest(self._code, _headers(), toolchain.flags(variant), toolchain.cpu_features())

        def build(new: Path) -> None:
            toolchain.compile_kernel(self.folder / C_FILE, variant, new / "kernel.so")

        return entry(f"{variant}-{key}", build, self.shipped)

    def entries(self, variants: Iterable[Variant]) -> list[Path]:
        """Build the variants side by side. Returns all that is needed to load them elsewhere."""
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor() as pool:
            return [self.folder, _interface_entry(self.shipped), *pool.map(self.library, variants)]


@lru_cache(maxsize=256)
def kernels_of(source: Source, shipped: Path | None = None, stacks: bool = False) -> Kernels:
    """`shipped` holds cache entries that came with a compiled module."""
    return Kernels(source, shipped, stacks)


def _generate(source: Source, stacks: bool, folder: Path) -> None:
    from rnagc.codegen.program import plan
    from rnagc.codegen.render import render
    from rnagc.dsl.ambiguity import require_unambiguous
    from rnagc.dsl.reader import read_grammar

    grammar = read_grammar(source)
    require_unambiguous(grammar)
    program = plan(grammar, stacks)
    code = render(program)
    (folder / C_FILE).write_text(code, encoding="utf-8")
    (folder / _DESCRIPTION).write_bytes(pickle.dumps((grammar, program.layout, digest(code))))


@cache
def _generator() -> str:
    patterns = ("*.py", "*/*.py", "*.tx", "*.j2")
    return digest_files(f for root in GENERATOR for pattern in patterns for f in root.glob(pattern))


@cache
def _headers() -> str:
    return digest_files(TEMPLATES.glob("*.h"))


def _interface_entry(shipped: Path | None) -> Path:
    key = digest(digest_files([toolchain.HEADER]), _cffi_backend.__version__)
    return entry(
        f"interface-{key}", lambda new: toolchain.declare_interface(new / "ffi.py"), shipped
    )


@cache
def _interface(shipped: Path | None) -> Any:
    module: dict[str, Any] = {}
    exec((_interface_entry(shipped) / "ffi.py").read_bytes(), module)
    return module["ffi"]
