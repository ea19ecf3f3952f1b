"""The commands fold, pairs, score, models and check, and how any command fails."""

import json
import os
import pickle
import pty
import select
import signal
import subprocess
import sys
import termios

import numpy as np
import pytest
import RNA
from running import COMMAND, TRNA, fasta, invoke, random_sequences, spawn

import rnagc
from rnagc.cli.main import COMMANDS


def objects(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_default_output_is_that_of_rnafold():
    structure, energy = RNA.fold(TRNA)
    result = invoke("fold", "-", "-m", "turner2004", stdin=f">t RNA\n{TRNA}\n")
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout == f">t RNA\n{TRNA}\n{structure} ({energy:6.2f})\n"


def test_a_temperature_alone_asks_for_turner_2004():
    named = invoke("fold", "-", "-T", "25", "-m", "turner2004", stdin=TRNA).stdout
    assert invoke("fold", "-", "-T", "25", stdin=TRNA).stdout == named
    assert invoke("fold", "-", "-T", "25", "-m", "refined", stdin=TRNA).exit_code == 1


def test_a_structure_without_a_score_keeps_the_layout_of_rnafold():
    knot = "GGGGAAAAGCGCAAAACCCCAAAAGCGC"
    options = ["-m", "g6", "--decoder", "threshknot", "--gamma", "1e4"]
    folded = invoke("fold", "-", *options, stdin=knot).stdout
    assert "[" in folded and folded.endswith(" (   nan)\n")


@pytest.mark.parametrize("decoder", [None, "best", "mea", "centroid"])
def test_command_and_python_agree(decoder):
    options = ["--decoder", decoder] if decoder else []
    (found,) = objects(invoke("fold", "-", "--format", "jsonl", *options, stdin=TRNA))
    model = rnagc.load()
    assert (found["structure"], found["score"]) == model.fold(TRNA, decoder)[:2]
    assert found["unit"] == model.unit


def test_the_name_of_the_output_chooses_its_format_unless_one_is_given(tmp_path):
    def written(name, *options):
        invoke("fold", "-", *options, "-o", str(tmp_path / name), stdin=TRNA)
        return (tmp_path / name).read_text()

    assert written("a.CT") == written("a.txt", "--format", "ct") != written("b.txt")
    assert written("b.ct", "--format", "vienna") == written("b.txt")


def test_t_is_u_and_the_letters_are_echoed():
    dna = "AAATTTTCTCCGGAATATTGATTGAATGAA"
    spellings = [dna, dna.lower(), dna.replace("T", "U")]
    result = invoke("fold", "-", "-m", "turner2004", "--format", "jsonl", stdin=fasta(spellings))
    assert [(x["sequence"], x["score"]) for x in objects(result)] == [(x, -1.7) for x in spellings]


def test_scoring_the_output_of_fold_repeats_it():
    folded = invoke("fold", "-", stdin=fasta(random_sequences(20, 60))).stdout
    assert invoke("score", "-", stdin=folded).stdout == folded


def test_pairs_lists_the_matrix_above_the_cutoff():
    text = invoke("pairs", "-", "--cutoff", 0.01, stdin=f">50%s\n{TRNA}\n>none\nAAAA\n").stdout
    header, *rows = (line.split("\t") for line in text.splitlines())
    assert header == ["name", "i", "j", "probability"]
    assert {row[0] for row in rows} == {"50%s"}
    matrix = np.triu(rnagc.load().ensemble(TRNA).pair_probabilities)
    expected = {(i + 1, j + 1): matrix[i, j] for i, j in np.argwhere(matrix > 0.01).tolist()}
    assert {(int(i), int(j)): float(p) for _, i, j, p in rows} == pytest.approx(expected, abs=1e-6)


def test_tables_of_residues_and_ensembles():
    def column(table, sequence):
        text = invoke("pairs", "-", "-m", "turner2004", "--table", table, stdin=sequence).stdout
        return [float(line.split("\t")[3]) for line in text.splitlines()[1:]]

    matrix = rnagc.load("turner2004").ensemble(TRNA).pair_probabilities
    assert column("residues", TRNA) == pytest.approx(1 - matrix.sum(0), abs=1e-5)
    assert column("ensembles", "G" * 200 + "AAAA" + "C" * 200) == pytest.approx([-652.32], abs=0.01)


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        (["fold"], ">a\nGGG7AAA\n", "<stdin>:2:4: record 'a': '7' at position 4"),
        (["fold"], ">a\nGGG&AAA\n", "two strands"),
        (["fold"], "", "holds no sequences"),
        (["fold"], "ACGU" * 1_000_000, "--max-span"),
        (["fold", "-m", "turner204"], TRNA, "did you mean 'turner2004'?"),
        (["fold", "absent.fa"], TRNA, "absent.fa: cannot read"),
        (["fold", "-o", "absent/out.txt"], TRNA, "absent/out.txt: cannot write"),
        (["fold", "--set", "x=1"], TRNA, "not for a model"),
        (["score"], TRNA, "no structure"),
        (["score", "-m", "turner2004"], "GAAAA\n(...)\n", "1-5"),
    ],
    ids=range(10),
)
def test_errors_take_one_line(arguments, stdin, cause):
    result = invoke(*arguments, "-", stdin=stdin)
    assert (result.exit_code, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    assert cause in line


@pytest.mark.parametrize("option", [["-j", 0], ["--gamma", "nan"], ["--set", "x"], ["--what"]])
def test_bad_usage_has_status_2(option):
    assert invoke("fold", "-", *option, stdin=TRNA).exit_code == 2


@pytest.mark.parametrize("threads", [1, 3])
def test_a_bad_record_is_named_and_the_rest_keep_their_order(tmp_path, threads):
    sequences = random_sequences(600, 40)
    sequences[300] = "ACGU7"
    output = tmp_path / "out.dbn.gz"
    result = invoke("fold", "-", "-j", threads, "-o", output, stdin=fasta(sequences))
    assert result.exit_code == 1
    assert "record 's300'" in result.stderr
    assert "1 skipped, 599 written" in result.stderr
    assert [x.sequence for x in rnagc.read(output)] == sequences[:300] + sequences[301:]


def test_a_failed_run_leaves_the_output_as_it_was(tmp_path):
    (output := tmp_path / "out").write_text("earlier")
    assert invoke("fold", "-", "-o", output, stdin="ACGU7").exit_code == 1
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("command", ["fold", "pairs"])
def test_a_name_stays_text_and_no_file_is_written(tmp_path, monkeypatch, command):
    (inner := tmp_path / "inner").mkdir()
    monkeypatch.chdir(inner)
    assert "../x<script>" in invoke(command, "-", stdin=f">../x<script>\n{TRNA}\n").stdout
    assert list(tmp_path.rglob("*")) == [inner]


def test_a_closed_pipe_ends_the_run_quietly(tmp_path):
    (path := tmp_path / "in.fa").write_text(fasta(random_sequences(20_000, 30)))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "fold", path], **pipes) as process:
        assert process.stdout.readline() == b">s0\n"
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


def test_a_terminated_run_leaves_no_file(tmp_path):
    command = [*COMMAND, "fold", "-", "-o", tmp_path / "out.dbn"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as process:
        process.stdin.write(fasta(random_sequences(3000, 30)))  # more than a pipe holds
        process.stdin.flush()
        assert list(tmp_path.iterdir())
        process.terminate()
        assert process.wait() == 143
    assert not list(tmp_path.iterdir())


def test_streams_that_the_caller_has_closed_are_not_needed(tmp_path):
    command = ["sh", "-c", '"$@" >&- 2>&-', "sh", *COMMAND]
    assert spawn("fold", "-", "-o", tmp_path / "out", stdin=TRNA, command=command).returncode == 0
    assert (tmp_path / "out").read_text().startswith(TRNA)


def test_output_is_utf8_in_any_locale(tmp_path):
    result = spawn("fold", "-", stdin=">\u03b1\nGGGAAACCC\n", PYTHONIOENCODING="latin-1")
    assert result.stdout.startswith(">\u03b1\n")


@pytest.mark.parametrize("count", [1, 2])
def test_a_long_fold_shows_progress_on_a_terminal_and_obeys_ctrl_c(tmp_path, count):
    (path := tmp_path / "in.fa").write_text(fasta(random_sequences(count, 12_000)))
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    with subprocess.Popen(
        [*COMMAND, "fold", path, "-j", "2", "-o", tmp_path / "out"],
        stderr=terminal,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        shown = b""
        while b"% of the next" not in shown and select.select([screen], [], [], 120)[0]:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
    os.close(screen)
    assert b"% of the next" in shown
    assert process.returncode == 130
    assert list(tmp_path.iterdir()) == [path]


def test_a_cached_fold_imports_nothing_heavy():
    rnagc.load().fold(TRNA)
    command = [sys.executable, "-X", "importtime", *COMMAND[1:]]
    lines = spawn("fold", "-", stdin=TRNA, command=command, CC="absent").stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "numpy" in imported
    assert not imported & {"textx", "jinja2", "scipy", "Bio", "tqdm", "matplotlib", "cloudpickle"}


def test_models_are_values():
    cold, warm = (rnagc.load("turner2004", temperature=t) for t in (10, 60))
    assert cold.fold(TRNA).score < warm.fold(TRNA).score
    assert pickle.loads(pickle.dumps(cold)).fold(TRNA) == cold.fold(TRNA)
    with pytest.raises(AttributeError):
        cold.gamma = 2


def test_models_lists_what_load_gives():
    listed = json.loads(invoke("models", "--json").stdout)
    assert {"g6", "nearest_neighbor"} <= {x["name"] for x in listed["architectures"]}
    (default,) = (x for x in listed["models"] if x["default"])
    model = rnagc.load()
    assert (default["architecture"], default["unit"]) == (model.grammar.name, model.unit)
    assert f"{default['name']} (default)" in invoke("models").stdout


@pytest.mark.parametrize(
    ("rules", "status", "verdict", "time"),
    [
        ("S -> a S | (a S b) S | empty", 0, "unambiguous", "O(n^3)"),
        ("S -> a S | empty", 0, "unambiguous", "O(n)"),
        ("S -> a S | S a | empty", 1, "ambiguous", "O(n^2)"),
        ("ambiguous\nS -> a S | S a | empty", 0, "ambiguous", "O(n^2)"),
        ("ambiguous\nS -> S S | a | empty", 1, "ambiguous", None),
    ],
)
def test_check(tmp_path, rules, status, verdict, time):
    (path := tmp_path / "a.rnag").write_text(f"architecture a\ntable idle[a]\n{rules}\n")
    result = invoke("check", path, "--json")
    (found,) = objects(result)
    assert (result.exit_code, found["verdict"], found["time"]) == (status, verdict, time)
    assert (found["witness"] is None) == (verdict == "unambiguous")
    assert "`idle` is never used" in invoke("check", path).stdout


def test_check_counts_parameters_under_constants():
    for pairs, count in (("canonical", 11), ("any", 21)):
        (found,) = objects(invoke("check", "g6", "--set", f"pairs={pairs}", "--json"))
        assert found["free_parameters"]["probabilistic"] == count


def test_check_on_the_shared_cases(shared):
    assert rnagc.check(shared / "cases/late_witness.rnag").witness == "((...)(...)(...).)"
    assert rnagc.check(shared / "cases/misprint.rnag").missing == "((...)(...)(...)(...))"


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_examples(command):
    assert f"rnagc {command}" in invoke(command, "--help").stdout.partition("Example")[2]


@pytest.mark.parametrize(
    ("words", "expected"),
    [("rnagc fo", "plain,fold"), ("rnagc fold -m turner2", "plain,turner2004")],
)
def test_shell_completion(words, expected):
    result = spawn(_RNAGC_COMPLETE="bash_complete", COMP_WORDS=words, COMP_CWORD=words.count(" "))
    assert expected in result.stdout.split()


def test_a_pipe_is_read_if_no_input_is_named():
    assert spawn("fold", stdin=TRNA).stdout == invoke("fold", "-", stdin=TRNA).stdout != ""
    _, terminal = pty.openpty()
    done = subprocess.run([*COMMAND, "fold"], stdin=terminal, capture_output=True, timeout=60)
    assert done.returncode == 2


@pytest.mark.parametrize(
    "options", [["--decoder", "threshknot"], ["-m", "turner2004", "--gamma", "16"], []]
)
def test_fold_and_evaluate_decode_alike(options):
    folded = invoke("fold", "-", *options, stdin=fasta(random_sequences(10, 80))).stdout
    report = invoke("evaluate", "-", *options, "--pseudoknots", "--json", stdin=folded).stdout
    assert json.loads(report)["exact"]["pooled"]["f"] == 1


def test_a_gamma_is_refused_where_it_would_do_nothing():
    result = invoke("fold", "-", "--decoder", "best", "--gamma", 2, stdin=f"{TRNA}\n{TRNA}\n")
    assert (result.exit_code, result.stderr.count("has no gamma")) == (1, 1)


def test_a_score_in_a_ct_title_does_not_outlive_its_structure():
    once = invoke("fold", "-", "--format", "ct", stdin=f">t RNA\n{TRNA}\n").stdout
    assert "score=" in once
    assert invoke("fold", "-", "--format", "ct", stdin=once).stdout == once


def test_a_file_of_scores_is_blamed_for_the_wrong_infinity(tmp_path):
    (path := tmp_path / "scores.txt").write_text("unpaired 2 1\npaired 1 inf\n")
    assert invoke("fold", "-", "-m", "turner2004", "--scores", path, stdin=TRNA).exit_code == 0
    assert f"{path}:2: a score must" in invoke("fold", "-", "--scores", path, stdin=TRNA).stderr
