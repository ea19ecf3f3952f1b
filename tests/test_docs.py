"""Runs the examples of every page, in order, in a scratch folder that holds a copy of examples/.

python    is executed, in one namespace for the page
console   each `$ ` line is run, and the lines after it must appear in its output; `...` skips text
rnag      is saved as NAME.rnag and must be read without errors, if it has `architecture NAME`
"""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rnagc.dsl.reader import read_grammar
from rnagc.dsl.source import load_source

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


def run_console(text):
    for session in re.split(r"^\$ ", text.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, *expected = session.splitlines()
        pipes = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
        }
        done = subprocess.run(["bash", "-o", "pipefail", "-c", command], text=True, **pipes)
        output, told = " ".join(done.stdout.split()), f"$ {command}\n{done.stdout}"
        # A command may fail only where the page shows why.
        is_shown = re.search("error|ambiguous", "".join(expected))
        assert done.returncode in (0, 141) or (done.returncode == 1 and is_shown), told
        assert "Traceback" not in output, told
        position = 0
        for line in expected:
            # Dots inside a word are a structure's.
            for part in re.split(r"(?:^| )\.\.\.(?: |$)", " ".join(line.split())):
                position = output.find(part, position)
                assert position >= 0, f"{line!r} is not in the output of\n{told}"
                position += len(part)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_on_a_page(page, scratch):
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "page"}
    for block in BLOCK.finditer(text):
        language, body = block.groups()
        if language == "python":
            padding = "\n" * text.count("\n", 0, block.start(2))  # for true line numbers
            exec(compile(padding + body, page, "exec"), namespace)
        elif language == "console":
            run_console(body)
        elif language == "rnag" and (name := re.search(r"^architecture (\w+)", body, re.MULTILINE)):
            (path := Path(f"{name[1]}.rnag")).write_text(body, encoding="utf-8")
            read_grammar(load_source(path))


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example_scripts(script, scratch, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [script.name])
    runpy.run_path(f"examples/{script.name}", run_name="__main__")
    assert capsys.readouterr().out


def test_the_tutorial_ends_with_the_example_file():
    blocks = BLOCK.findall((ROOT / "docs/tutorial.md").read_text())
    assert ("rnag", (ROOT / "examples/loops.rnag").read_text()) in blocks


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for target in re.findall(r"\]\(([\w./-]+)[#)]", BLOCK.sub("", page.read_text())):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
