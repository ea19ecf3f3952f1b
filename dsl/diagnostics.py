"""Everything that can be wrong with a `.rnag` file, and how it is put to the author."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from rnagc.dsl import limits
from rnagc.dsl.errors import Error
from rnagc.dsl.grammar import Position

# kind -> (message, hint). The kinds are stable, so programs may rely on them.
WORDING: dict[str, tuple[str, str]] = {
    # Files and statements
    "syntax": ("expected {expected}, but found {found}", ""),
    "limit": ("{what} is past the limit of {limit:,}", ""),
    "no-architecture": ("the file must begin with `architecture NAME`", ""),
    "reserved-name": ("`{name}` cannot name an architecture, as it is a keyword of Python", ""),
    "unknown-base": ("cannot find the architecture `{name}`", ""),
    "circular-extends": ("`{name}` extends itself, directly or through other files", ""),
    "no-rules": ("the architecture has no rules", "a rule looks like `S -> a S | empty`"),
    "duplicate": ("{what} is given twice", ""),
    "unknown-name": ("unknown {what} `{name}`", ""),
    "bad-override": ("`{name}` cannot be set to `{value}`: it takes {expected}", ""),
    "circular": ("circular definition: {cycle}", ""),
    # Expressions
    "wrong-type": ("expected {expected} here", ""),
    "not-linear": ("two lengths cannot be multiplied", "a table of two lengths can score them"),
    "wrong-arity": ("`{name}` takes {expected}, but has {found} here", ""),
    "not-measurable": ("`len({name})` needs a run, stem or nonterminal that stands once here", ""),
    "empty-range": ("the range {least}..{most} is empty", ""),
    # Tables
    "misplaced-bar": ("the bar must stand where `{name}` declares it", "write `{declared}`"),
    "bad-symmetry": ("a tie must repeat `{name}` with its own slots in another order", ""),
    "not-square": ("`@symmetric` needs two lengths with the same range", ""),
    "bad-pattern": ("`{pattern}` is not an entry of `{name}`", "{expected}"),
    "contradictory-ties": ("`{name}` sets {entry} to both {first} and {second}", ""),
    "not-applicable": ("{feature} does not apply to {what}", ""),
    "outside-table": ("the length {length} is outside `{name}`", ""),
    # Rules
    "bad-head": (
        "the head of a rule is one nonterminal, with any context around it",
        "nonterminals are capitalised; a head looks like `F`, `c F d` or `(c F d)`",
    ),
    "bad-pair": ("a pair must begin and end with a single residue", "as in `(a F b)`"),
    "misplaced-empty": ("`empty` must be a whole alternative", ""),
    "misspelt-empty": ("`{name}` would be one unpaired residue", "did you mean `empty`?"),
    "missing-space": (
        "`{name}` would be one unpaired residue",
        "put spaces between items, as in `a S`",
    ),
    "nothing-to-extend": ("`+->` adds to `{name}`, which has no rules yet", "use `->`"),
    "unknown-instance": ("no rule defines `{name}`", "rule out this use with `where`"),
    "misplaced-run": ("the run `{name}` can only index a table of one slot", ""),
    "unclear-edge": ("`{name}.{side}` needs `{name}` to stand exactly once here", ""),
    "emitted-edge": (
        "`{table}` cannot emit `{name}`, which belongs to another rule",
        "it can only be given, right of the bar",
    ),
    "empty-edge": (
        "`{edge}` may not exist, as `{name}` can be empty",
        "give the empty case an alternative of its own",
    ),
    "bad-guard": (
        "a residue table's `if` can only test constants, parameters, and a stem's `first` "
        "and `last`",
        "split the alternative with `where`",
    ),
    "never-applies": (
        "no lengths satisfy this alternative",
        "compare its runs with its `where` clause and the ranges of its length tables",
    ),
    "stem-coupling": (
        "no single pair of the stem `{name}` can see all that this reads",
        "a factor joins the first pair to what is outside (`if first`), or the last pair to what "
        "is inside; the number of pairs stands alone",
    ),
    "stem-unbounded": (
        "the stem `{name}` needs an upper bound",
        "an endless stem can only be scored by `table[len({name}) + constant]`, with a flat or "
        "linear tail",
    ),
    # The grammar as a whole
    "unreachable": ("`{name}` cannot be reached from the start, `{start}`", "use or remove it"),
    "useless": ("`{name}` derives nothing", "it needs an alternative that ends the recursion"),
    "empty-cycle": (
        "a cycle consumes no residue: {cycle}",
        "every structure that uses it has endless derivations",
    ),
    "broken-context": ("`{name}` does not always stand directly inside its pair here", ""),
    # Warnings
    "unused-table": ("the table `{name}` is never used", ""),
    "unused-rule": ("no instance of `{name}` that is in use matches this rule", ""),
    "unused-pattern": ("`{pattern}` matches nothing, as that slot never holds `$`", ""),
}
WARNINGS = frozenset({"unused-table", "unused-rule", "unused-pattern"})
EXCERPT_WIDTH = 120


class Diagnostic(NamedTuple):
    """One mistake. `str()` gives the place, the message, an excerpt with a caret and a hint."""

    kind: str
    position: Position
    message: str
    hint: str = ""
    excerpt: str = ""
    """The source line."""

    def __str__(self) -> str:
        file, line, column = self.position
        severity = "warning" if self.kind in WARNINGS else "error"
        lines = [f"{file}:{line}:{column}: {severity}: {self.message} [{self.kind}]"]
        margin = " " * len(str(line))
        if self.excerpt.strip():
            start = max(0, column - EXCERPT_WIDTH + 20)
            shown = self.excerpt[start : start + EXCERPT_WIDTH]
            shown = "".join(letter if letter.isprintable() else " " for letter in shown)
            word = re.match(r"[\w']+", shown[column - 1 - start :])
            caret = " " * (column - 1 - start) + "^" * (word.end() if word else 1)
            lines += [f" {line} | {shown.rstrip()}", f" {margin} | {caret}"]
        if self.hint:
            lines.append(f" {margin} = {self.hint}")
        return "\n".join(lines)


class GrammarError(Error):
    """An architecture that cannot be read, with every mistake that was found."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def mistake(kind: str, position: Position, hint: str = "", **fields: object) -> GrammarError:
    message, usual_hint = WORDING[kind]
    hint = hint or usual_hint.format(**fields)
    return GrammarError([Diagnostic(kind, position, message.format(**fields), hint)])


def suggestion(name: str, known: Iterable[str]) -> str:
    by_case = {other.lower(): other for other in sorted(known)}
    close = difflib.get_close_matches(name.lower(), by_case, n=1)
    if close:
        return f"did you mean `{by_case[close[0]]}`?"
    choices = ", ".join(f"`{other}`" for other in by_case.values())
    return f"the choices are {choices}" if 0 < len(by_case) <= 8 else ""


def check_limit(size: float, limit: int, what: str, position: Position) -> None:
    if size > limit:
        raise mistake("limit", position, what=what, limit=limit)


def split_lines(text: str) -> list[str]:
    """Lines as an editor numbers them; `str.splitlines` also breaks at form feeds and the like."""
    return re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff"))


class Report:
    """Collects the diagnostics of one run, so that one mistake does not hide the next."""

    def __init__(self, files: Iterable[tuple[str, str]]) -> None:
        self._lines = {name: split_lines(text) for name, text in files}
        self._found: dict[tuple[Position, str], Diagnostic] = {}
        self._errors = 0
        self.spoiled: set[str] = set()
        """Names whose declarations were refused. Their uses are no further mistakes."""

    def add(self, error: GrammarError) -> None:
        for found in error.diagnostics:
            file, line, _ = found.position
            if (found.position, found.message) not in self._found:
                excerpt = "".join(self._lines[file][line - 1 : line])
                self._found[found.position, found.message] = found._replace(excerpt=excerpt)
                self._errors += found.kind not in WARNINGS
        if self._errors >= limits.DIAGNOSTICS:
            self.stop_if_failed()

    @contextmanager
    def recover(self, *spoils: str) -> Iterator[None]:
        """Note a mistake made in the block, and go on after it."""
        try:
            yield
        except GrammarError as error:
            self.spoiled.update(spoils)
            self.add(error)

    def unknown(self, what: str, name: str, known: Iterable[str], at: Position) -> GrammarError:
        if name in self.spoiled:
            return GrammarError([])
        return mistake("unknown-name", at, suggestion(name, known), what=what, name=name)

    def diagnostics(self) -> list[Diagnostic]:
        return sorted(self._found.values(), key=lambda found: found.position)

    def stop_if_failed(self) -> None:
        if self._errors:
            raise GrammarError(x for x in self.diagnostics() if x.kind not in WARNINGS) from None
