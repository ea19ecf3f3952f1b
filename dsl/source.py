"""Gather an architecture's files. No parser is imported: this runs before the cache is asked."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from rnagc.dsl import limits
from rnagc.dsl.diagnostics import GrammarError, Report, mistake, split_lines, suggestion
from rnagc.dsl.errors import Error
from rnagc.dsl.grammar import Position, Source

BUILT_IN = Path(__file__).parent.parent / "models"
_EXTENDS = re.compile(r'\s*architecture\s+\w+\s+extends\b\s*(\w+|"[^"\n\0]+")', re.ASCII)
_COMMENT = re.compile(r'^((?:[^"#]|"[^"]*")*+)#.*')


def load_source(
    path: str | os.PathLike[str],
    overrides: Mapping[str, int | str] | None = None,
    search: Iterable[str | os.PathLike[str]] = (),
) -> Source:
    """Read a file and those that it extends: from beside it, from `search`, or built in."""
    file = Path(path)
    return _gather(_shown(file), _read(file), file, overrides or {}, search)


def text_source(
    text: str, name: str = "<string>", overrides: Mapping[str, int | str] | None = None
) -> Source:
    """The source of an architecture that is in no file. It may extend a built-in one."""
    return _gather(name, text, None, overrides or {}, ())


def code_lines(text: str) -> list[str]:
    """The lines of a file without their comments. Text copied from a page has no-break spaces."""
    return [_COMMENT.sub(r"\1", line) for line in split_lines(text.replace("\xa0", " "))]


def _gather(
    name: str,
    text: str,
    file: Path | None,
    overrides: Mapping[str, int | str],
    search: Iterable[str | os.PathLike[str]],
) -> Source:
    files = [(name, text)]
    seen = [file.resolve()] if file else []
    folders = [*map(Path, search), BUILT_IN]
    while match := _EXTENDS.match(code := "\n".join(code_lines(files[-1][1]))):
        before = code[: match.start(1)].split("\n")
        at = Position(files[-1][0], len(before), len(before[-1]) + 1)
        report = Report(files)
        with report.recover():
            file = _find(match[1], [file.parent, *folders] if file else folders, seen, at)
        report.stop_if_failed()
        assert file is not None
        seen.append(file.resolve())
        files.append((_shown(file), _read(file)))
    return Source(tuple(files), tuple(sorted(overrides.items())))


def _find(base: str, folders: list[Path], seen: list[Path], at: Position) -> Path:
    """The file that `extends base` means. A file may extend the built-in one of its own name."""
    if len(seen) >= limits.FILES:
        raise mistake("limit", at, what="the chain of `extends`", limit=limits.FILES)
    name = base.strip('"')
    paths = [folder / (f"{name}.rnag" if name == base else name) for folder in folders]
    present = [path for path in paths if os.path.isfile(path)]
    for path in present:
        if path.resolve() not in seen:
            return path
    raise _not_found(name, bool(present), folders, at)


def _not_found(name: str, circular: bool, folders: list[Path], at: Position) -> GrammarError:
    if circular:
        return mistake("circular-extends", at, name=name)
    known = [path.stem for folder in folders for path in folder.glob("*.rnag")]
    return mistake("unknown-base", at, suggestion(name, known), name=name)


def _shown(file: Path) -> str:
    """A built-in file is named without the folder of this installation."""
    built_in = file.parent.resolve() == BUILT_IN.resolve()
    return f"<built-in>/{file.name}" if built_in else str(file)


def _read(file: Path) -> str:
    try:
        with file.open(encoding="utf-8-sig") as stream:
            # One character too many is enough for the reader to refuse the file.
            return stream.read(limits.FILE_SIZE + 1)
    except OSError as error:
        raise Error(f"{file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise Error(f"{file}: the file is not UTF-8 text") from None
