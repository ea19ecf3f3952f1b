"""Files, `extends`, overrides and highlighting."""

import pickle
import subprocess
import sys

import pytest
from pygments.token import Error as Unknown
from pygments.token import Keyword, Name, Number

from rnagc.dsl.errors import Error
from rnagc.dsl.grammar import Run
from rnagc.dsl.lexer import RnagLexer
from rnagc.dsl.reader import GrammarError, parse, read_grammar
from rnagc.dsl.source import BUILT_IN, load_source

BASE = """# A base
# of two lines
architecture base
const LEAST = 3
const MOST = 10 * LEAST
table one[a]
table pair[a b]

S -> a S      : one[a]   # a comment with "quotes", */ and é
   | H S
   | empty
H -> (a L b)  : pair[a b]
L -> x{LEAST..MOST}
"""


def read(folder, name, **options):
    return read_grammar(load_source(folder / name, **options))


def shape(grammar):
    rules = [rule._replace(position=None) for rule in grammar.alternatives()]
    return grammar.name, grammar.description, rules, list(grammar.tables)


def kinds(caught):
    return [found.kind for found in caught.value.diagnostics]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + BASE,
        BASE.replace("\n", "\r\n"),
        BASE.replace("\n", "\r"),
        BASE.replace("  ", "\t"),
        BASE.replace("  ", "\xa0"),
        BASE.replace("\n", "\n    "),
        BASE.replace("\n   |", "\n\n|"),
        BASE.replace("\n   | empty", " |\nempty").rstrip(),
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "base.rnag").write_bytes(text.encode())
    assert shape(read(tmp_path, "base.rnag")) == shape(parse(text)) == shape(parse(BASE))
    assert parse(text).description == "A base\nof two lines"


def test_unreadable_files(tmp_path):
    (tmp_path / "wide.rnag").write_text(BASE, encoding="utf-16")
    with pytest.raises(Error, match=r"wide\.rnag: .* not UTF-8"):
        load_source(tmp_path / "wide.rnag")
    with pytest.raises(Error, match=r"absent\.rnag: No such file"):
        load_source(tmp_path / "absent.rnag")


def test_variants_replace_and_add(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/base.rnag").write_text(BASE, encoding="utf-8")
    (tmp_path / "middle.rnag").write_text(
        "architecture middle extends base\npairs any\nambiguous\nconst LEAST = 4\nL +-> H"
    )
    (tmp_path / "top.rnag").write_text(
        'architecture top extends "middle.rnag"\ntable pair[a b] @frozen\nS -> H\nS -> a'
    )
    grammar = read(tmp_path, "top.rnag", search=[tmp_path / "lib"])
    assert (grammar.name, grammar.start, grammar.pairs) == ("top", "S", "any")
    assert not grammar.declared_ambiguous
    assert [len(rules) for rules in grammar.rules.values()] == [2, 1, 2]
    assert grammar.rules["L"][0].items == (Run("x", 4, 40),)
    assert grammar.tables["pair"].ties.frozen
    assert "one" not in grammar.tables
    assert not grammar.warnings
    assert read_grammar(pickle.loads(pickle.dumps(grammar)).source) == grammar


def test_a_file_may_extend_the_built_in_one_of_its_name(tmp_path):
    (tmp_path / "g6.rnag").write_text("architecture g6 extends g6")
    assert read(tmp_path, "g6.rnag").rules == read(BUILT_IN, "g6.rnag").rules


def test_circular_extends(tmp_path):
    (tmp_path / "one.rnag").write_text("architecture one extends two")
    (tmp_path / "two.rnag").write_text("# two\narchitecture two extends one")
    with pytest.raises(GrammarError, match=r"two\.rnag:2:26") as caught:
        load_source(tmp_path / "one.rnag")
    assert kinds(caught) == ["circular-extends"]
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_overrides():
    grammar = parse(BASE, LEAST="2", pairs="any")
    assert (grammar.pairs, grammar.rules["L"][0].items) == ("any", (Run("x", 2, 20),))
    with pytest.raises(GrammarError, match="did you mean `MOST`") as caught:
        parse(BASE, LEAST="many", pairs="some", most=3)
    assert sorted(kinds(caught)) == ["bad-override", "bad-override", "unknown-name"]


def test_gathering_a_source_imports_no_parser():
    code = "import sys, rnagc.dsl.source; sys.exit('textx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_lexer():
    tokens = list(RnagLexer().get_tokens("table t[a]\nS -> x{1..30} : t[x] @tied"))
    expected = {(Keyword, "table"), (Name.Function, "t"), (Name.Class, "S"), (Number.Integer, "30")}
    assert expected <= set(tokens)
    for path in BUILT_IN.glob("*.rnag"):
        assert Unknown not in dict(RnagLexer().get_tokens(path.read_text(encoding="utf-8"))), path
