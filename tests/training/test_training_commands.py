"""`rnagc train` and `rnagc evaluate`, and the shipped models."""

import json
import shlex

import pytest
from click.testing import CliRunner
from training_samples import folded

import rnagc
from rnagc.cli.main import rnagc as main


def run(line):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "".join(f">{x.title}\n{x.sequence}\n{x.structure}\n" for x in folded())
    (tmp_path / "a.dbn").write_text(text)
    (tmp_path / "knot.dbn").write_text(">k\nGGGAAACCCAUUU\n(((.[.)))..].\n")
    (tmp_path / "bare.fa").write_text(">one\nGGGAAACCC\n")
    return tmp_path


def test_a_model_holds_the_command_that_remakes_it(data):
    result = run(
        f"train g6 {data}/a.dbn knot.dbn --method online --weights 1,2 --l2 pair=3 --l2 2 "
        "--no-average --freeze base --set pairs=any --validation a.dbn -j 1 -o one.json"
    )
    assert "dropped pairs in pseudoknots: 1" in result.stderr and "pass 3:" in result.stderr
    command = rnagc.load("one.json").provenance["command"]
    assert str(data) not in (data / "one.json").read_text()
    assert run(f"{command.removeprefix('rnagc')} -o two.json").exit_code == 0
    assert (data / "one.json").read_text() == (data / "two.json").read_text()


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("train g6 bare.fa -o m.json", 1, "bare.fa:1: record 'one': there is no structure"),
        ("train g6 a.dbn -o no/m.json", 1, "cannot write"),
        ("train g6 a.dbn --method cml --checkpoint a.dbn -o m.json", 1, "not a checkpoint"),
        ("train g6 a.dbn --margin 1 -o m.json", 2, "not of ml"),
        ("train g6 -o m.json", 2, "Missing argument"),
        ("evaluate bare.fa -o m.json", 1, "no reference structure"),
        ("evaluate a.dbn --predictions knot.dbn -o m.json", 1, "no prediction"),
        ("evaluate a.dbn --decoder best --sweep -o m.json", 1, "no gamma"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(data, line, status, message):
    result = run(line)
    assert result.exit_code == status and message in result.stderr
    assert not (data / "m.json").exists()


def test_evaluating_a_model_equals_scoring_its_output(data):
    run("fold a.dbn -m g6 --decoder centroid --gamma 2 -o folded.dbn")
    ours = json.loads(run("evaluate a.dbn -m g6 --decoder centroid --gamma 2 --json").stdout)
    theirs = json.loads(run("evaluate a.dbn --predictions folded.dbn --json").stdout)
    assert ours["exact"] == theirs["exact"] and 0.2 < ours["exact"]["pooled"]["f"] < 1
    assert rnagc.evaluate("a.dbn", "turner2004", "best")["exact"]["pooled"]["f"] == 1


def test_the_sweep_equals_each_gamma_alone_and_tuning_finds_its_top():
    data = folded()
    report = rnagc.evaluate(data, "g6", "mea", sweep=[0.5, 2, 8], resamples=0)
    for row in report["sweep"]:
        alone = rnagc.evaluate(data, "g6", "mea", row["gamma"], resamples=0)
        assert alone["exact"]["pooled"]["f"] == row["f"]
    best = rnagc.evaluate(data, rnagc.tuned(rnagc.load("g6"), data), resamples=0)
    assert best["exact"]["pooled"]["f"] >= max(row["f"] for row in report["sweep"])


def test_overlap_covers_the_data_of_the_starting_model():
    first = rnagc.train("g6", folded()[:5])
    second = rnagc.train("g6", folded()[5:8], "cml", start=first, passes=1)
    assert rnagc.evaluate(folded(), second, resamples=0)["overlap"]["sequences"] == 8


def test_the_shipped_g6_is_what_its_command_makes(shared):
    sets = [shared / "data" / "rivas2012" / f"TrainSet{x}.sto" for x in "AB"]
    shipped, made = rnagc.load("g6"), rnagc.train("g6", sets, weights=[1, 2])
    assert "--weights 1,2" in shipped.provenance["command"]
    exact = {name: pytest.approx(x, abs=1e-12) for name, x in made.parameters.values.items()}
    assert exact == dict(shipped.parameters.values)
