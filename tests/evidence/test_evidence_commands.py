"""The commands give what the library gives."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

import rnagc
from rnagc.cli.main import rnagc as program

MODEL = rnagc.load("turner2004")
RNAS = {"one": "GGGGAAAACCCCAUCGCGAAAGCGAU" * 2, "two.1": "GCGCUUCGGCGCAAAUGGCAACGCCA"}
ONE = RNAS["one"]
SHAPE = {name: np.linspace(0, 1.5, len(sequence)).round(3) for name, sequence in RNAS.items()}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shape").mkdir()
    (tmp_path / "one.fa").write_text(f">one\n{ONE}\n")
    (tmp_path / "both.fa").write_text("".join(f">{name}\n{x}\n" for name, x in RNAS.items()))
    for name, values in SHAPE.items():
        rows = (f"{k} {value}\n" for k, value in enumerate(values, 1))
        (tmp_path / f"shape/{name}.dat").write_text("".join(rows))


def run(line, text=None, status=0):
    words = line.split() + ["-m", "turner2004"] * (not line.startswith("calibrate"))
    result = CliRunner().invoke(program, words, text, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def predictions(line, text=None):
    found = map(json.loads, run(f"{line} --format jsonl", text).stdout.splitlines())
    return [(one["structure"], one["score"]) for one in found]


def test_sample_subopt_and_auto():
    ensemble = MODEL.ensemble(ONE, max_span=20)
    assert predictions("sample one.fa -n 7 --seed 3 --max-span 20") == ensemble.sample(7, seed=3)
    assert predictions("subopt one.fa -k 5 --max-span 20") == ensemble.suboptimal(5)
    assert predictions("subopt one.fa --band 2 --max-span 20") == ensemble.suboptimal(band=2)
    assert predictions("fold one.fa --gamma auto --max-span 20") == [ensemble.centroid("auto")]


def test_measure():
    ensemble, structure = MODEL.ensemble(ONE), "((((....))))".ljust(len(ONE), ".")
    found = json.loads(run("measure - --given --json", f"{ONE}\n{structure}\n").stdout)
    assert found["entropy"] == ensemble.entropy
    assert found["mcc"] == ensemble.expected_accuracy(structure).mcc
    assert found["credibility_limit"] == ensemble.credibility_limit(structure)
    header, row = (line.split("\t") for line in run("measure one.fa").stdout.splitlines())
    assert dict(zip(header, row, strict=True))["structure"] == ensemble.best().structure


def test_constraints():
    constraint = "x.(......)".ljust(len(ONE), ".")
    expected = [MODEL.fold(ONE, constraint=constraint)]
    assert expected != [MODEL.fold(ONE)]
    assert predictions("fold - -C", f">one\n{ONE}\n{constraint}\n") == expected
    assert predictions(f"fold one.fa --constraint {constraint}") == expected
    assert "no constraint" in run("fold one.fa -C", status=1).stderr


def test_reactivities_go_to_their_own_records():
    for option, method in (("deigan:2.6,-0.8", rnagc.Deigan(2.6, -0.8)), ("learned", "learned")):
        assert predictions(f"fold both.fa --shape shape --shape-method {option}") == [
            MODEL.fold(RNAS[name], shape=SHAPE[name], shape_method=method) for name in RNAS
        ]
    assert predictions("fold one.fa --dms shape/one.dat") == [MODEL.fold(ONE, dms=SHAPE["one"])]
    result = run("fold both.fa --shape shape/two.1.dat", status=1)
    assert "is about one sequence" in result.stderr and not result.stdout
    assert "no file" in run("fold - --shape shape", f">../one\n{ONE}\n", status=1).stderr


def test_calibrate():
    known = run("fold both.fa --max-span 14 -m turner2004").stdout
    run("calibrate - --reactivities shape -o fit.json", known)
    expected = MODEL.fold(ONE, dms=SHAPE["one"], dms_method=rnagc.Likelihood.load("fit.json"))
    assert expected != MODEL.fold(ONE)
    assert predictions("fold one.fa --dms shape --dms-method fit.json") == [expected]


def test_soft_scores(tmp_path):
    path = tmp_path / "soft.txt"
    path.write_bytes(b"\xef\xbb\xbf# mine\r\nUnpaired\t5 -1\r\n\r\npaired 1 inf\r\npair 11 2 -2.5")
    unpaired, paired = np.zeros((2, len(ONE)))
    unpaired[4], paired[0] = -1, np.inf
    assert predictions("fold one.fa --scores soft.txt") == [
        MODEL.fold(ONE, unpaired_scores=unpaired, paired_scores=paired, pair_scores={(1, 10): -2.5})
    ]
    for line in ("pair 1 1 2", "paired 0 1", "paired 53 1", "paired 2 x", "5 1", "paired 1 3"):
        path.write_text(f"paired 1 2\n{line}\n")
        assert "soft.txt:2" in run("fold one.fa --scores soft.txt", status=1).stderr


@pytest.mark.parametrize(
    "line",
    [
        "subopt one.fa",
        "fold one.fa -C --constraint x",
        "fold one.fa --shape-method learned",
        "fold one.fa --shape shape --shape-method deigan:1",
        "score one.fa -C",
        "measure one.fa --given --gamma 2",
    ],
)
def test_options_that_would_be_ignored_are_refused(line):
    assert "Error:" in run(line, status=2).stderr
