"""Syntax highlighting for `.rnag` files. Pygments finds the lexer through an entry point."""

from typing import Any, ClassVar

from pygments.lexer import RegexLexer, bygroups, words
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

_KEYWORDS = ("extends", "sparse", "cumulative", "where", "if")


def _keyword_then(keyword: str, word: str, token: object) -> tuple[str, object]:
    """These keywords are ordinary names unless the word follows."""
    tokens = bygroups(Keyword, Whitespace, token)  # type: ignore[no-untyped-call]
    return rf"\b({keyword})([ \t]+)({word})\b", tokens


class RnagLexer(RegexLexer):
    """The language of rnagc's architectures."""

    name = "rnag"
    aliases: ClassVar[list[str]] = ["rnag"]
    filenames: ClassVar[list[str]] = ["*.rnag"]

    tokens: ClassVar[dict[str, list[Any]]] = {
        "root": [
            (r"#.*", Comment.Single),
            (r"\s+", Whitespace),
            _keyword_then("architecture", r"\w+", Name.Namespace),
            _keyword_then("table|length", r"\w+", Name.Function),
            _keyword_then("const", r"\w+", Name.Constant),
            _keyword_then("pairs|tail", "canonical|any|flat|linear|log", Keyword.Constant),
            (words((*_KEYWORDS, "ambiguous"), suffix=r"\b(?!\[)"), Keyword),
            (words(("empty", "never", "first", "last"), suffix=r"\b(?!\[)"), Keyword.Constant),
            (words(("and", "or", "not"), suffix=r"\b"), Operator.Word),
            (words(("len", "abs", "min", "max", "bayes"), suffix=r"(?=\s*\()"), Name.Builtin),
            (r"\.(?:first|last)\b", Name.Attribute),
            (r"@\w+", Name.Decorator),
            (r'"[^"\n]*"', String),
            (r"\d*\.\d+(?:[eE][-+]?\d+)?", Number.Float),
            (r"\d+", Number.Integer),
            (r"[A-Za-z]\w*(?=\[)", Name.Function),
            (r"[A-Z]\w*", Name.Class),
            (r"[a-z]\w*'?|[_$]", Name.Variable),
            (r"\+?->|\.\.|[<>=!]=|[-+*<>=|:]", Operator),
            (r"[()\[\]{},;]", Punctuation),
        ]
    }
