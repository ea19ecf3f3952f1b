"""The built-in architectures as grammars: what they derive, emit and count."""

import re
from collections import Counter
from pathlib import Path

import pytest
from builtin import ARCHITECTURES, grammar

from rnagc.codegen.program import plan
from rnagc.dsl.ambiguity import missing, prove
from rnagc.dsl.grammar import Pair, Residue, Run, TableFactor, walk
from rnagc.dsl.source import BUILT_IN, code_lines
from rnagc.runtime.parameters.census import free_parameters


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_is_described_and_unambiguous(name):
    architecture = grammar(name)
    assert architecture.name == name
    assert architecture.description
    assert not architecture.warnings
    assert prove(architecture).verdict == "unambiguous"


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_derives_every_structure_without_an_overlong_loop(name):
    structure = missing(grammar(name))
    assert structure is None or structure.count(".") > 30


@pytest.mark.parametrize("name", sorted(set(ARCHITECTURES) - {"contextfold", "refined"}))
def test_emits_every_residue_once(name):
    architecture = grammar(name)
    for rule in architecture.alternatives():
        held = Counter()
        for item in walk(rule.items):
            if isinstance(item, Residue | Run):
                held[item.name] += 1
            elif isinstance(item, Pair):
                held.update([item.left, item.right])
        emitted = Counter(
            residue
            for factor in rule.factors
            if isinstance(factor, TableFactor)
            for residue in factor.residues[: architecture.tables[factor.table].emitted]
        )
        assert emitted == held, rule.position


@pytest.mark.parametrize(
    ("name", "default", "canonical", "any_pair"),
    [("g6", "any", 11, 21), ("basic", "any", 532, 572)],
)
def test_free_parameters_are_those_of_the_paper(name, default, canonical, any_pair):
    assert grammar(name).pairs == default
    assert free_parameters(grammar(name, pairs="canonical")).total.probabilistic == canonical
    assert free_parameters(grammar(name, pairs="any")).total.probabilistic == any_pair


@pytest.mark.parametrize(
    ("name", "canonical", "any_pair", "margin"),
    [
        ("viennarnag", 14_307, 90_947, 0.01),
        ("viennarnag_bulge2_ld_mdangle", 14_557, 91_977, 0.06),
        ("contrafold", 1_278, 5_448, 0.2),
    ],
)
def test_free_parameters_are_near_those_of_the_paper(name, canonical, any_pair, margin):
    for pairs, expected in (("canonical", canonical), ("any", any_pair)):
        count = free_parameters(grammar(name, pairs=pairs)).total.probabilistic
        assert count == pytest.approx(expected, rel=margin)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_the_manual_gives_the_counts(name):
    page = (Path(__file__).parents[1] / "docs/models.md").read_text(encoding="utf-8")
    stated = re.search(rf"^\| `{name}` \|.*?\|.*?\| (.*?) \|", page, re.MULTILINE)[1]
    six, sixteen = (free_parameters(grammar(name, pairs=x)).total for x in ("canonical", "any"))
    assert stated in (
        f"{six.probabilistic:,} / {sixteen.probabilistic:,}",
        f"{six.weights:,} weights",
    )


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_has_few_cubic_loops(name):
    schedule = plan(grammar(name)).schedule
    shapes = Counter(
        shape for shape, x in zip(schedule.shapes, schedule.nodes, strict=True) if not x.exterior
    )
    assert (shapes["split"], shapes["loops"]) == ((3, 3) if name == "coaxial" else (1, 0))


def test_contextfold_is_large():
    assert free_parameters(grammar("contextfold")).total.weights >= 100_000


@pytest.mark.parametrize("name", ["viennarnag", "nearest_neighbor"])
def test_is_shorter_than_in_tornado(name):
    lines = code_lines((BUILT_IN / f"{name}.rnag").read_text())
    assert sum(bool(line.strip()) for line in lines) < 94
