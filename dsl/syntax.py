"""Text to syntax trees. Each statement is parsed alone, so one run finds all the broken ones."""

from __future__ import annotations

import functools
import re
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from textx import TextXSyntaxError, get_model, metamodel_from_file

from rnagc.dsl import limits
from rnagc.dsl.diagnostics import GrammarError, Report, check_limit, mistake, suggestion
from rnagc.dsl.grammar import Position
from rnagc.dsl.source import code_lines

Node: TypeAlias = Any
"""An object of a class that textX makes from the rule of the same name in rnag.tx."""

KEYWORDS = ("architecture", "pairs", "ambiguous", "const", "table", "length")
_OPENS = re.compile(
    r"\s*(?:(?:architecture|pairs|const|table|length)\s+(?!if\b)\w|ambiguous\s*$|[\w(].*->)"
)
_CONTINUES = re.compile(r"\s*(?:[-+|:@=)\]}]|(?:where|if|and|or)\b)")
_UNFINISHED = ("|", ":", "=", "+", "-", ",", "->", "(", "[", "{")
_TERMS = {
    "Name": "a name",
    "Symbol": "a name",
    "ResidueName": "a residue",
    "NonterminalName": "a nonterminal",
    "FileName": "a quoted file name",
    "Letters": "a pattern",
    "Digits": "a number",
    "Decimal": "a number",
    "SignedDecimal": "a number",
    "Comparator": "an operator",
    "Additive": "an operator",
    "Times": "an operator",
    "Len": "`len(...)`",
    "EOF": "the end of the statement",
}
# (something expected, what was found) -> the likely cause
_HINTS = {
    ("`:`", "`[`"): "factors follow a colon, as in `a : base[a]`",
    ("`->`", "the character U+2192"): "write the arrow as `->`",
    ("`->`", "`=`"): "write the arrow as `->`",
    ("`->`", _TERMS["EOF"]): "a rule needs `->`; a further alternative begins with `|`",
    ("`empty`", "the character U+03B5"): "write the empty string as `empty`",
    ("`)`", _TERMS["EOF"]): "a bracket is still open",
    ("`empty`", _TERMS["EOF"]): "an alternative without residues is written `empty`",
    ("`)`", "`'`"): "give the second half of a pair a name of its own, as in `(a F b)`",
    ("`]`", "`,`"): "separate slots with spaces, as in `pair[a b]`",
    ("`if`", "`,`"): "separate factors with spaces",
    ("`)`", "`|`"): "close the pair before the next alternative",
}
# textX's parsers for one metamodel share their rule objects.
_PARSER_LOCK = threading.Lock()


class _Chunk(NamedTuple):
    """The text of one statement, from the start of its first line."""

    file: str
    line: int
    text: str

    def position(self, offset: int) -> Position:
        line = self.line + self.text.count("\n", 0, offset)
        return Position(self.file, line, offset - self.text.rfind("\n", 0, offset))


def kind(node: Node) -> str:
    return type(node).__name__


def position(node: Node) -> Position:
    chunk: _Chunk = get_model(node).chunk
    return chunk.position(node._tx_position)


def extent(node: Node) -> int:
    """How many characters the node covers."""
    return int(node._tx_position_end - node._tx_position)


def words(node: Node) -> list[str]:
    """The names and numbers in the node's text."""
    chunk: _Chunk = get_model(node).chunk
    return re.findall(r"\w+", chunk.text[node._tx_position : node._tx_position_end])


def statements(file: str, text: str, report: Report) -> list[Node]:
    """The statements that parse. The others are reported, and their names marked as spoiled."""
    check_limit(len(text), limits.FILE_SIZE, "the size of the file", Position(file, 1, 1))
    parsed = []
    for chunk in _chunks(file, text):
        with report.recover(*re.findall(r"\w+", chunk.text)):
            parsed.append(_parse(chunk))
    return parsed


def _chunks(file: str, text: str) -> Iterator[_Chunk]:
    lines = [line.rstrip(" \t") for line in code_lines(text)]
    starts: list[int] = []
    previous = ""
    for number, line in enumerate(lines):
        if line:
            if not starts or not _continues(line, lines[starts[-1]], previous):
                starts.append(number)
            previous = line
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        yield _Chunk(file, start + 1, "\n".join(lines[start:end]).rstrip("\n"))


def _continues(line: str, first: str, previous: str) -> bool:
    if _OPENS.match(line):
        return False
    deeper = _indent(line) > _indent(first)
    return deeper or bool(_CONTINUES.match(line)) or previous.endswith(_UNFINISHED)


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs())


@functools.cache
def _metamodel() -> Any:
    return metamodel_from_file(str(Path(__file__).with_name("rnag.tx")), autokwd=True)


def _parse(chunk: _Chunk) -> Node:
    _check_sizes(chunk)
    try:
        with _PARSER_LOCK:
            statement = _metamodel().model_from_str(chunk.text)
    except TextXSyntaxError as error:
        raise _explain(error, chunk) from None
    statement.chunk = chunk
    return statement.body


def _check_sizes(chunk: _Chunk) -> None:
    """Refuse what would overflow the parser's stack or make huge numbers."""
    size = len(" ".join(chunk.text.split()))
    check_limit(size, limits.STATEMENT_SIZE, "the size of this statement", chunk.position(0))
    depth = 0
    for token in re.finditer(rf"[()]|\w{{{limits.NAME_LENGTH + 1},}}", chunk.text):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth > limits.NESTING or len(token[0]) > 1:
            at = chunk.position(token.start())
            check_limit(depth, limits.NESTING, "the nesting of brackets", at)
            check_limit(len(token[0]), limits.NAME_LENGTH, "the length of this word", at)


def _explain(error: Any, chunk: _Chunk) -> GrammarError:
    lines = chunk.text.split("\n")
    at = Position(chunk.file, chunk.line + error.line - 1, error.col)
    token = re.search(r"@?\w+|\+?->|\.\.|[^ \t]", lines[error.line - 1][error.col - 1 :], re.ASCII)
    if token is None:
        found = _TERMS["EOF"]
    elif token[0].isascii() and token[0].isprintable():
        found = f"`{token[0]}`"
    else:
        found = f"the character U+{ord(token[0]):04X}"

    terms = dict.fromkeys(filter(None, map(_term, error.expected_rules)))
    *others, last = list(terms) or ["something else"]
    expected = f"{', '.join(others)} or {last}" if others else last

    words = [term.strip("`") for term in terms if re.fullmatch(r"`@?\w+`", term)]
    hint = suggestion(token[0], words) if token else ""
    opening = re.match(r"\s*([a-z]\w{2,})", chunk.text)
    if opening and opening[1] not in KEYWORDS and "->" not in chunk.text:
        # A misspelt keyword looks like the context of a rule, so the parser stops too late.
        at, found = chunk.position(opening.start(1)), f"`{opening[1]}`"
        expected, hint = "a declaration or a rule", suggestion(opening[1], KEYWORDS)
    if not hint.startswith("did"):
        hints = (text for (term, met), text in _HINTS.items() if term in terms and met == found)
        hint = next(hints, "")
    return mistake("syntax", at, hint, expected=expected, found=found)


def _term(rule: Any) -> str | None:
    """How a message names something that the parser would have accepted."""
    if rule.rule_name in _TERMS:
        return _TERMS[rule.rule_name]
    text = getattr(rule, "to_match", "")
    return f"`{text}`" if text and not re.search(r"\(\?|\[.+\]", text) else None
