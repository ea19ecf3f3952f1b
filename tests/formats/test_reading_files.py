import csv
import gzip
import io
import itertools
import random
import sys

import numpy as np
import pytest
from Bio import AlignIO
from format_samples import A_PAIRS, ALIGNED, B_PAIRS, FOLDED, REACTIVITIES, SAMPLES, A, B, save

from rnagc.runtime.formats import FormatError, read, read_alignments, read_reactivities
from rnagc.runtime.sequence import encode
from rnagc.runtime.structure import nested, partners

SAVED = {
    "clean": str,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace(" ", "\t").replace("#\t", "# ").replace("\tof\t", " of "),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "no blank lines": lambda text: text.replace("\n\n", "\n"),
    "trailing blanks": lambda text: text.replace("\n", " \n"),
    "no last newline": str.rstrip,
    "title": lambda text: "Results for two RNAs\n" + text,
    "gzip": lambda text: gzip.compress(text.encode()),
}


def summary(records):
    return [(r.name, r.sequence, r.structure and partners(r.structure).tolist()) for r in records]


@pytest.mark.parametrize("format", SAMPLES)
def test_every_format_however_it_is_saved(tmp_path, format):
    a, b = (partners(s).tolist() if format in FOLDED else None for s in (A_PAIRS, B_PAIRS))
    for way, change in SAVED.items():
        records = read(save(tmp_path, change(SAMPLES[format])))
        assert summary(records) == [("a", A, a), ("b", B, b)], way


def test_standard_input_may_be_gzipped_and_stays_open(monkeypatch):
    stdin = io.TextIOWrapper(io.BytesIO(gzip.compress(SAMPLES["ct"].encode())))
    monkeypatch.setattr(sys, "stdin", stdin)
    assert [(r.name, r.file, r.line) for r in read("-")] == [
        ("a", "<stdin>", 1),
        ("b", "<stdin>", 15),
    ]
    assert not stdin.closed


@pytest.mark.parametrize("record", [f">a\n{A}\n", f"{A}\n", f"{A}\n{A_PAIRS} (-1.00)\n"])
def test_reading_streams(monkeypatch, record):
    source = io.BytesIO(record.encode() * 100_000)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(source))
    assert {r.sequence for r in itertools.islice(read("-"), 4100)} == {A}
    assert source.tell() < len(record) * 20_000


def test_a_folder_is_read_in_order_and_past_a_bad_file(tmp_path):
    save(tmp_path, "1 G 0\n2 A 0\n", "b.bpseq")
    save(tmp_path, SAMPLES["fasta"], "c")
    save(tmp_path, "", "a.fa")
    save(tmp_path, b"\0\1", ".DS_Store")
    errors = []
    assert [r.sequence for r in read(tmp_path, errors.append)] == ["GA", A, B]
    assert [error.file for error in errors] == [str(tmp_path / "a.fa")]


def test_linked_folders_are_read_once(tmp_path):
    for name in ("data", "elsewhere"):
        (tmp_path / name).mkdir()
    save(tmp_path / "elsewhere", SAMPLES["fasta"])
    (tmp_path / "data/link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "data")
    assert [r.sequence for r in read(tmp_path / "data")] == [A, B]


@pytest.mark.parametrize("header", ["", ">a\n"])
@pytest.mark.parametrize(
    "text",
    [
        "GGAAACC\n((...))\n.(...).\n.......\n",
        "GGAAACC  -1.20   3.00\n((...))  -1.20\n.(...).  -0.10\n.......   0.00\n",
        "GGAAACC\n((...)) (-1.20)\n{(...)} [-1.30]\n.(...). (-0.10)\n.......\n",
    ],
)
def test_each_structure_under_a_sequence_is_a_record(tmp_path, header, text):
    found = [r[:3] for r in read(save(tmp_path, (header + text) * 2))]
    name = header[1:2]
    assert found == [(name, "GGAAACC", x) for x in ("((...))", ".(...).", ".......")] * 2


def test_a_bad_sequence_is_reported_once_for_all_its_structures(tmp_path):
    errors = []
    assert not list(read(save(tmp_path, ">a\nGGAJACC\n((...))\n.(...).\n"), errors.append))
    assert len(errors) == 1


def test_contrafold_gives_a_structure_its_own_header(tmp_path):
    text = f">a\n{A}\n>structure\n{A_PAIRS}\n>structure\n{B}\n"
    assert [r[:3] for r in read(save(tmp_path, text))] == [
        ("a", A, A_PAIRS),
        ("structure", B, None),
    ]


def test_letters_description_and_family_are_kept(tmp_path):
    (record,) = read(save(tmp_path, ">x/1-6:(a) from here family=tRNA\nacgT nR\n"))
    assert record[:4] == ("x/1-6:(a)", "acgTnR", None, "from here family=tRNA")
    assert record.family == "tRNA"


def test_without_headers_a_line_is_a_sequence_unless_a_wrapped_structure_follows(tmp_path):
    text = f"{B}\n{A}\n{A_PAIRS}\n{B[:7]}\n{B[7:]}\n{B_PAIRS[:7]}\n{B_PAIRS[7:]}\n{A}\n"
    found = [r[:3] for r in read(save(tmp_path, text))]
    assert found == [("", B, None), ("", A, A_PAIRS), ("", B, B_PAIRS), ("", A, None)]


def test_a_wrapped_structure_may_have_a_line_of_letters(tmp_path):
    (record,) = read(save(tmp_path, ">a\nGGGAA\nAUCCC\nAG\n(CC..\n..)..\ncc\n"))
    assert record.structure == "(CC....)..cc"


STOCKHOLM = "# STOCKHOLM 1.0\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "input: the file holds no sequences"),
        (">a\nACGU\nAC GJ\n", "input:3:5: record 'a': 'J' at position 8"),
        (">a\nACGU&ACGU\n", "two strands"),
        (">a\n>b\nACGU\n", "input:1: record 'a': there is no sequence"),
        (">a\nACGUA\n(..)\n", "input:3: record 'a': the structure has 4 positions"),
        (">a\nACGUA\n(..))\n", "input:3:5: record 'a': .* closes nothing"),
        (">a\nACGUA\n.xx..\n", "is this line a constraint"),
        (("A" * 60 + "\n") * 2 + "ACG\n", "one wrapped sequence or several"),
        ("1 G 3\n2 A 0\n3 C 0\n", "input:1: .* pairs with 3, which is unpaired"),
        ("1 G 9\n2 A 0\n", "past the end"),
        ("1 G 0\n3 A 0\n", "input:2: .* expected position 2"),
        ("3 x\n1 G 0 2 0 1\n2 A 1 3 0 2\n", "promises 3 residues, but 2 follow"),
        ("2 x\n1 G 0 0 0 1\n2 A 0 0 0 1\n", "two strands"),
        (STOCKHOLM + "a ACGU\n", "does not end with '//'"),
        (STOCKHOLM + "a  AC-J\n//\n", "input:2:7: record 'a': 'J'"),
        (STOCKHOLM + "a ACG\nb ACGU\nc ACGU\n//\n", "input:2: record 'a': the row has 3 columns"),
        (STOCKHOLM + "a ACGU\n#=GC SS_cons <<.>\n//\n", "input:3:14: .*'<' .* never closed"),
        ('{"sequence": 5.5}\n', "'sequence' must be text"),
        (">a\nACGUA\n(...)\n..\n", "input:4: record 'a': the structure has 2 positions"),
        ("@read\nACGUACGUACGU\n+\nCCCCCCCCAAAA\n", "input: this looks like FASTQ"),
        ("LOCUS       X 4 bp\nORIGIN\n 1 acgt\n//\n", "input: this looks like GenBank"),
        ("## RNAfold parameter file v2.0\n", "given as the model"),
        ("1 0.1\n2 NA\n3 -999\n4 1.2\n", "reactivities go to --shape"),
        (">a\nACGU\n".encode("utf-16"), "not UTF-8"),
        (gzip.compress(b">a\nACGU\n")[:-6], "cannot read"),
    ],
)
def test_a_fault_gets_one_line_with_its_place(tmp_path, content, message):
    with pytest.raises(FormatError, match=message) as caught:
        list(read(save(tmp_path, content)))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("format", ["fasta", "dbn", "ct", "bpseq", "jsonl"])
def test_the_records_after_a_bad_one_are_read(tmp_path, format):
    text = SAMPLES[format].replace("GGGAA", "GGGAJ").replace("5 A", "5 J")
    errors = []
    assert [r.name for r in read(save(tmp_path, text), errors.append)] == ["b"]
    assert [error.name for error in errors] == ["a"]


def test_constraints_are_read_on_request(tmp_path):
    path = save(tmp_path, ">a\nACGUAC\n(x|<>)\n>b\nACG\nxxx\n>c\nACG\n>d\nACGU\n..\nx.\n")
    found = [(r.sequence, r.structure, r.constraint) for r in read(path, constraints=True)]
    assert found == [
        ("ACGUAC", None, "(x|<>)"),
        ("ACG", None, "xxx"),
        ("ACG", None, None),
        ("ACGU", None, "..x."),
    ]


@pytest.mark.parametrize("format", ALIGNED)
def test_alignments_agree_with_biopython_and_name_a_short_row(tmp_path, format):
    text = ALIGNED[format]
    expected = AlignIO.read(io.StringIO(text.replace("  *  **\n", "")), format.split()[-1])
    (alignment,) = read_alignments(save(tmp_path, text))
    assert alignment.names == tuple(row.id for row in expected)
    assert alignment.rows == tuple(str(row.seq) for row in expected)
    assert len(list(read_alignments(save(tmp_path, (text + "//\n" * (">" in text)) * 3)))) == 3
    with pytest.raises(FormatError, match="'b': the row has 13 columns, but 'a' has 14"):
        list(read_alignments(save(tmp_path, text.replace("-GCG", "GCG"))))


def test_rows_get_the_consensus_pairs_that_they_have_both_ends_of(tmp_path):
    text = STOCKHOLM + "#=GF ID x\na GG-AAACC\na -GAAAACC\nb --------\n#=GC SS_cons <<____>>\n//\n"
    (alignment,) = read_alignments(save(tmp_path, text))
    found = [(r.name, r.sequence, r.structure, r.family) for r in alignment.records()]
    assert found[:2] == [("a", "GGAAACC", "((...))", "x"), ("a", "GAAAACC", "(....).", "x")]
    assert alignment.codes()[0].tolist() == [2, 2, 5, 0, 0, 0, 1, 1]
    assert alignment.consensus().sequence == "GGAAAACC"


def test_twenty_thousand_rows(tmp_path):
    rows = "".join(f"r{i} {'ACGU-' * 10}\n" for i in range(20_000))
    (alignment,) = read_alignments(save(tmp_path, f"{STOCKHOLM}{rows}\n{rows}//\n"))
    assert alignment.codes().shape == (20_000, 100)


@pytest.mark.parametrize("layout", REACTIVITIES)
def test_reactivities_however_they_are_saved(tmp_path, layout):
    for way in SAVED.keys() - {"tabs"} if layout == "spreadsheet" else SAVED:
        path = save(tmp_path, SAVED[way](REACTIVITIES[layout]))
        expected = [np.nan, 0.5, -0.25, np.nan, np.nan]
        np.testing.assert_array_equal(read_reactivities(path), expected[:4], way)
        np.testing.assert_array_equal(read_reactivities(path, "GGUAC"), expected, way)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 G 0.1\n2 A 0.2\n", "input:2: position 2 is A, but G in the sequence"),
        ("4 0.1\n", "past the end"),
        ("0 0.1\n", "positions run from 1"),
        ("1 0.1\n1 0.2\n", "given twice"),
        ("1 high\n", "not a reactivity"),
        ("1,0,125\n", "one number or two"),
        ("0.1\n0.2\n", "expected 'position value'"),
    ],
)
def test_faults_in_reactivities(tmp_path, text, message):
    with pytest.raises(FormatError, match=message):
        read_reactivities(save(tmp_path, text), "GGU")


def damage(rng, data):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        at, size = rng.randrange(len(data) + 1), rng.choice([0, 1, 1, 2, 10, 1000])
        junk = [b"", bytes([rng.randrange(256)]), b"9" * 30, "²\u2003".encode(), data[:at][-20:]]
        junk += [bytes([rng.choice(b"\n\n  >#()<>[]Aax.-&/01")])] * 5
        data[at : at + size] = rng.choice(junk)
    return bytes(data)


def check_damaged(path):
    """Each reader gives sound results or a FormatError. Returns how many faults were seen."""
    errors = []
    for constraints in (False, True):
        try:
            for record in read(path, errors.append, constraints=constraints):
                assert len(encode(record.sequence)) > 0
                assert len(nested(record.structure or "." * len(record.sequence))) == len(
                    record.sequence
                )
        except FormatError as error:
            errors.append(error)
    faults = len(errors)
    for reader in (
        lambda: [a.codes() for a in read_alignments(path)],
        lambda: read_reactivities(path),
    ):
        try:
            reader()
        except FormatError as error:
            errors.append(error)
    assert all(str(path) in str(error) and "\n" not in str(error) for error in errors)
    return faults


def test_damaged_files_give_errors_and_never_tracebacks(tmp_path):
    rng = random.Random(0)
    samples = [text.encode() for text in (SAMPLES | REACTIVITIES).values()]
    samples.append(gzip.compress(samples[0], mtime=0))
    faulty = sum(check_damaged(save(tmp_path, damage(rng, data))) > 0 for data in samples * 30)
    assert faulty > 300


def test_real_files_give_the_expected_counts(shared):
    folder = shared / "data" / "formats"
    with open(folder / "EXPECTED.tsv") as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    assert len(rows) >= 30
    for row in rows:
        path = folder / row["file"]
        if path.suffix == ".par":
            continue
        if "two_strands" in path.name or "bifold" in path.name:
            with pytest.raises(FormatError, match="two strands"):
                list(read(path))
            continue
        if path.suffix in (".shape", ".map"):
            values = read_reactivities(path)
            assert f" {np.isnan(values).sum()} missing" in row["quirk"]
            count, length, structure = 1, len(values), None
        elif path.suffix in (".sto", ".stk", ".aln", ".maf"):
            first, *rest = read_alignments(path)
            count, length = 1 + len(rest), first.columns
            structure = first.structure or first.row_structures[0]
            assert len(list(read(path))) == sum(len(a.rows) for a in (first, *rest))
        else:
            first, *rest = read(path)
            count, length, structure = 1 + len(rest), len(first.sequence), first.structure
        pairs = (partners(structure) >= 0).sum() // 2 if structure else "-"
        expected = row["records"], row["first_length"], row["first_pairs"]
        assert (str(count), str(length), str(pairs)) == expected, path.name


def test_training_sets_have_the_published_numbers_of_tiny_hairpins(shared):
    a, b = (list(read(shared / "data" / "rivas2012" / f"TrainSet{x}.sto")) for x in "AB")
    assert (len(a), len(b)) == (3166, 1094)
    spans = np.concatenate([nested(r.structure) - np.arange(len(r.sequence)) for r in a + b + b])
    assert [((spans > 0) & (spans <= n)).sum() for n in (2, 3)] == [673, 1148]
