"""Syntax highlighting for `.rnag` files. Pygments finds the lexer through an entry point."""

from typing import Any, ClassVar

from pygments.lexer import RegexLexer, bygroups, words
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

_KEYWORDS = ("extends", "sparse", "cumulative", "where", "if")


class RnagLexer(RegexLexer):
    """The language of rnagc's architectures."""

    name = "rnag"
    aliases: ClassVar[list[str]] = ["rnag"]
    filenames: ClassVar[list[str]] = ["*.rnag"]

    tokens: ClassVar[dict[str, list[Any]]] = {
        "root": [
            (r"#.*", Comment.Single),
            (r"\s+", Whitespace),
            (r"\b(architecture)([ \t]+)(\w+)", bygroups(Keyword, Whitespace, Name.Namespace)),
            (r"\b(table|length)([ \t]+)(\w+)", bygroups(Keyword, Whitespace, Name.Function)),
            (r"\b(const)([ \t]+)(\w+)", bygroups(Keyword, Whitespace, Name.Constant)),
            (
                r"\b(pairs|tail)([ \t]+)(canonical|any|flat|linear|log)\b",
                bygroups(Keyword, Whitespace, Keyword.Constant),
            ),
            (words((*_KEYWORDS, "ambiguous"), suffix=r"\b(?!\[)"), Keyword),
            (words(("empty", "never", "first", "last"), suffix=r"\b(?!\[)"), Keyword.Constant),
            (words(("and", "or", "not"), suffix=r"\b"), Operator.Word),
            (words(("len", "abs", "min", "max", "bayes"), suffix=r"(?=\s*\()"), Name.Builtin),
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
