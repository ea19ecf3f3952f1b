import gzip
import io
import json
import os

import numpy as np
import pytest
from Bio import AlignIO
from format_samples import A_PAIRS, B_PAIRS, A, B, save

from rnagc.runtime.formats import (
    FORMATS,
    Alignment,
    FormatError,
    Record,
    open_output,
    read,
    read_alignments,
    write_alignment,
    write_record,
)
from rnagc.runtime.structure import partners


def written(write, *arguments, **options):
    stream = io.StringIO()
    write(stream, *arguments, **options)
    return stream.getvalue()


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "name",
    ["a", "../x<script>", "two words", "x\n>y\r1 A 0\n//", "#=GC", "//", "12", "é\x1b[0m", ""],
)
def test_records_and_pseudoknots_survive_whatever_their_name(tmp_path, format, name):
    records = [Record(name, A.lower(), A_PAIRS), Record("b", B, B_PAIRS, "more family=f")]
    text = "".join(written(write_record, format, r, score=-1.2, unit="kcal/mol") for r in records)
    first, second = read(save(tmp_path, text))
    assert (first.sequence, second.sequence) == (A.lower(), B)
    assert (second.title, second.family) == ("b more family=f", "f")
    assert "\x1b" not in text
    if name in ("a", "../x<script>", "12") or format == "jsonl":
        assert first.name == name
    if format != "fasta":
        assert partners(first.structure).tolist() == partners(A_PAIRS).tolist()


@pytest.mark.parametrize(
    ("score", "shown"), [(-1.2, "( -1.20)"), (-120.0, "(-120.00)"), (-0.0, "(  0.00)")]
)
def test_vienna_is_laid_out_as_by_rnafold(score, shown):
    text = written(write_record, "vienna", Record("a", "acgt", None, "b c"), "....", score)
    assert text == f">a b c\nacgt\n.... {shown}\n"


def test_rnafolds_own_output_is_reproduced_to_the_byte(shared):
    path = shared / "data" / "formats" / "rnafold_mfe.dbn"
    scores = [float(line.rpartition("(")[2][:-1]) for line in path.read_text().splitlines()[2::3]]
    cases = zip(read(path), scores, strict=True)
    assert (
        "".join(written(write_record, "vienna", r, None, s) for r, s in cases) == path.read_text()
    )


@pytest.mark.parametrize("score", [None, -np.inf, np.nan])
def test_json_has_null_for_no_score(score):
    found = json.loads(written(write_record, "jsonl", Record("a", "ACG"), "...", score))
    assert found == {"name": "a", "sequence": "ACG", "structure": "...", "score": None}


def test_ct_calls_only_an_energy_an_energy():
    record = Record("a", "GAC", "(.)")
    text = written(write_record, "ct", record, score=-1, unit="kcal/mol")
    assert [line.split() for line in text.splitlines()] == [
        ["3", "ENERGY", "=", "-1.00", "a"],
        ["1", "G", "0", "2", "3", "1"],
        ["2", "A", "1", "3", "0", "2"],
        ["3", "C", "2", "0", "1", "3"],
    ]
    assert "ENERGY" not in written(write_record, "ct", record, score=-1, unit="ln p")


def test_an_alignment_is_written_with_its_consensus_confidences_and_rows(tmp_path):
    alignment = Alignment("my family", ("a", "a", "c d"), ("GGAAACC", "-GAAACC", "-------"))
    matrix = np.zeros((7, 7))
    matrix[[0, 6, 1, 5], [6, 0, 5, 1]] = 0.42, 0.42, 0.97, 0.97
    text = written(write_alignment, "stockholm", alignment, "((...))", -2, confidences=matrix)

    theirs = AlignIO.read(io.StringIO(text), "stockholm")
    assert [row.id for row in theirs] == ["a", "a|2", "c_d"]
    assert theirs.column_annotations == {"secondary_structure": "<<...>>", "GC:SS_conf": "4*...*4"}
    assert theirs[1].letter_annotations["secondary_structure"] == ".<...>."
    (ours,) = read_alignments(save(tmp_path, text))
    assert (ours.name, ours.rows, ours.structure) == ("my_family", alignment.rows, "((...))")
    assert written(write_alignment, "vienna", ours) == ">my_family\nGGAAACC\n((...))\n"


def test_output_appears_whole_or_not_at_all(tmp_path):
    path = save(tmp_path, "old")
    path.chmod(0o600)
    with pytest.raises(KeyboardInterrupt), open_output(path) as stream:
        stream.write("half")
        raise KeyboardInterrupt
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", ["input"])
    with open_output(path) as stream:
        stream.write("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_output_follows_links_and_compresses_by_name(tmp_path):
    (tmp_path / "link.gz").symlink_to("real")
    with open_output(tmp_path / "link.gz") as stream:
        stream.write("text")
    assert gzip.decompress((tmp_path / "real").read_bytes()) == b"text"


@pytest.mark.parametrize("name", [".", "absent/out"])
def test_an_impossible_output_fails_before_the_work(tmp_path, name):
    with pytest.raises(FormatError, match="cannot write"), open_output(tmp_path / name):
        pytest.fail("the block ran")


def test_a_write_protected_file_is_kept(tmp_path, monkeypatch):
    (path := tmp_path / "known.dbn").write_text("old")
    path.chmod(0o444)
    if os.geteuid() == 0:  # root may write anything
        monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(FormatError, match="Permission denied"), open_output(path) as stream:
        stream.write("new")
    assert path.read_text() == "old"
