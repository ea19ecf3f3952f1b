import io
import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.image import imread
from scipy.spatial.distance import pdist

import rnagc
from rnagc import plot
from rnagc.cli.main import rnagc as command
from rnagc.runtime.formats import Alignment, Record
from rnagc.runtime.plots import alignments, layout, records, style
from rnagc.runtime.structure import nested, partners

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
HAIRPIN = Record("hairpin", "GGGGAAAACCCC", "((((....))))")
HOSTILE = r"_../x<script>&$\nope{$"


@pytest.fixture(scope="module")
def model():
    return rnagc.load("turner2004")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *args, **more: CliRunner().invoke(command, ["plot", *map(str, args)], **more)


def part(picture, gid):
    (found,) = picture.findobj(lambda artist: artist.get_gid() == gid)
    return found


def texts(svg):
    root = ElementTree.fromstring(svg)
    assert root.find(".//{*}script") is None
    return [element.text for element in root.iterfind(".//{*}text")]


def arc_ends(picture, gid):
    paths = part(picture, gid).get_paths()
    return {(round(p.vertices[-1, 0]), round(p.vertices[0, 0])) for p in paths}


def random_structure(random, length):
    if length < 6:
        return "." * length
    stem, loose = min(random.integers(1, 8), length // 2 - 1), random.integers(4)
    if random.random() < 0.5:
        loose = min(loose, length - 2 * stem)
        inner = random_structure(random, length - 2 * stem - loose)
        return "." * loose + "(" * stem + inner + ")" * stem
    cut = random.integers(length)
    return random_structure(random, cut) + random_structure(random, length - cut)


def assert_untangled(structure):
    places = layout.lay_out(nested(structure))
    assert len(places) == len(structure) + 2
    assert pdist(layout.as_points(places)).min() >= layout.CLEARANCE - 1e-9
    start, step = places[:-1, None], np.diff(places)[:, None]
    sides = ((places - start) * step.conj()).imag.round(9)
    straddles = sides[:, :-1] * sides[:, 1:] < 0
    assert not (straddles & straddles.T).any(), "the backbone crosses itself"
    pairs = nested(structure)
    left = np.flatnonzero(pairs > np.arange(len(pairs)) + 3)
    assert np.allclose(abs(places[left + 1] - places[pairs[left] + 1]), 1.2)


@pytest.mark.parametrize("seed", range(12))
def test_random_structures_do_not_overlap(seed):
    random = np.random.default_rng(seed)
    assert_untangled(random_structure(random, random.integers(20, 600)))


@pytest.mark.parametrize("structure", [".", "()", "(.)", "." * 30, "(...)(...)", "((()()))"])
def test_odd_structures_are_drawn(structure):
    assert_untangled(structure)
    picture = plot.structure("A" * len(structure), structure)
    assert len(part(picture, "pairs").get_segments()) == structure.count("(")
    assert "5\N{PRIME}" in texts(picture.to_bytes())


def test_an_rrna_does_not_overlap(shared):
    assert_untangled(next(rnagc.read(shared / "data/formats/crw_16S_A.pernix.ct")).structure)


def test_drawing_has_letters_numbers_pairs_and_knots():
    sequence, structure = "GGGAAAccTAAACCCAAAAAGGA", "(((...[[....))).....]]."
    picture = plot.structure(sequence, structure)
    points = part(picture, "residues").get_offsets().tolist()
    drawn = {
        points.index(point): marks.get_label()
        for marks in picture.axes[0].collections
        if len(marks.get_label()) == 1
        for point in marks.get_offsets().tolist()
    }
    assert drawn == dict(enumerate(sequence))
    for gid, pairs in ("pairs", [[0, 14], [1, 13], [2, 12]]), ("pseudoknots", [[6, 21], [7, 20]]):
        lines = part(picture, gid).get_segments()
        assert [[points.index(end) for end in line.tolist()] for line in lines] == pairs
    ten = next(text for text in picture.axes[0].texts if text.get_text() == "10")
    assert np.hypot(*(np.array(points) - ten.get_position()).T).argmin() == 9


def test_colours_are_the_probabilities_of_the_states_drawn(model):
    ensemble = model.ensemble("GGGAGAAUCUCCAAGGCUUCGGCC")
    matrix, pairs = ensemble.pair_probabilities, partners(ensemble.best().structure)
    wanted = [matrix[i, j] if j >= 0 else 1 - matrix[i].sum() for i, j in enumerate(pairs)]
    for picture in (
        plot.structure(ensemble, ensemble.best()),
        plot.structure(ensemble.sequence, ensemble.best(), probabilities=matrix),
    ):
        fills = part(picture, "residues").get_facecolor()
        assert np.allclose(fills, style.probability_scale().to_rgba(np.array(wanted)), atol=0.02)


def test_reactive_residues_are_dark_and_missing_ones_grey():
    picture = plot.structure(HAIRPIN, reactivities=[-999, np.nan, -0.2, 0, 0.5, 1, 9] + [0] * 5)
    fills = part(picture, "residues").get_facecolor()[:, :3]
    assert (np.ptp(fills, axis=1) == 0).tolist() == [True] * 2 + [False] * 10
    assert (fills[2] == fills[3]).all()
    assert (np.diff(fills[3:7].sum(1)) < 0).all()


def test_arcs_sort_pairs_by_agreement():
    picture = plot.arcs("((.(...)..))", "(.((...)).).")
    assert arc_ends(picture, "in-both") == arc_ends(picture, "found") == {(4, 8)}
    assert arc_ends(picture, "predicted-only") == {(1, 12), (2, 11)}
    assert arc_ends(picture, "reference-only") == {(1, 11), (3, 9)}
    assert "SEN 0.33   PPV 0.33   F 0.33" in texts(picture.to_bytes())


def test_dot_plot_has_probabilities_above_and_the_structure_below():
    matrix = np.zeros((8, 8))
    matrix[[0, 1, 2], [7, 6, 7]] = 1, 0.25, 0.001
    picture = plot.dot_plot(matrix + matrix.T, "(......)")
    faint, sure = (path.get_extents() for path in part(picture, "probabilities").get_paths())
    assert [box.get_points().mean(0).tolist() for box in (faint, sure)] == [[7, 2], [8, 1]]
    assert faint.width / sure.width == pytest.approx(0.5)
    (square,) = part(picture, "structure").get_paths()
    assert square.get_extents().get_points().mean(0).tolist() == [1, 8]


def test_alignment_shows_covariation():
    rows = ("GGAACC", "GGAACC", "AGAACU", "GGAAUC", "CGAACA", "-GAANC")
    family = Alignment("family", tuple("abcdef"), rows, "((..))")
    kinds = alignments.support(family.codes(), partners(family.structure))
    assert ["".join("21=x.-"[kind] for kind in row) for row in kinds] == [
        *["==..==", "==..==", "2=..=2", "=1..1=", "x=..=x", "-....x"]
    ]
    picture = plot.alignment(family, max_rows=2)
    assert arc_ends(picture, "both-sides-changed") == {(1, 6)}
    assert arc_ends(picture, "one-side-changed") == {(2, 5)}
    assert {"consensus", "a", "f", "2 of 6 rows"} <= set(texts(picture.to_bytes()))


def test_sen_ppv_follows_the_sweep(model, run):
    report = rnagc.evaluate(EXAMPLES / "structures.dbn", model, decoder="mea", sweep=True)
    curve = part(plot.sen_ppv({"turner": report}), "sweep").get_xydata().tolist()
    assert curve == [[row["ppv"], row["sen"]] for row in report["sweep"]]
    Path("turner.json").write_text(json.dumps(report), encoding="utf-8-sig")
    label = f"turner (F = {report['exact']['pooled']['f']:.3f})"
    assert label in texts(run("sen-ppv", "turner.json", "-o", "-").stdout_bytes)


@pytest.mark.parametrize("text", ["", "[]", "3", '{"sweep": []}', '{"sweep": [1]}', "[" * 10**5])
def test_what_is_no_report_is_refused(run, text):
    Path("x.json").write_text(text)
    result = run("sen-ppv", "x.json", "-o", "x.svg")
    assert (result.exit_code, "x.json: this is not a report" in result.stderr) == (1, True)


def test_learning_curves_follow_a_real_training_run(run):
    data = EXAMPLES / "structures.dbn"
    trained = rnagc.train("g6", data, method="cml", passes=3, validation=data)
    history = trained.provenance["history"]
    for axes, key in zip(plot.learning(trained).axes, ("loss", "validation_f"), strict=True):
        assert axes.lines[0].get_xydata().tolist() == [[r["pass"], r[key]] for r in history]
    trained.save("mine.json")
    assert "mine" in texts(run("learning", "mine.json", "-o", "-").stdout_bytes)
    assert "has no history" in run("learning", "turner2004", "-o", "-").stderr


def test_reliability_counts_pairs_by_bin():
    matrix = np.zeros((8, 8))
    matrix[[0, 1, 2], [7, 6, 5]] = 1, 0.92, 0.25
    picture = plot.reliability([(matrix, "((....))"), (matrix, "(......)")])
    assert np.allclose(part(picture, "reliability").get_xydata(), [[0.25, 0], [0.96, 0.75]])
    assert [bar.get_height() for bar in picture.axes[1].patches] == [0, 0, 2, *[0] * 6, 4]


def test_heat_maps_hold_turners_energies(model):
    def cells(table):
        axes = plot.heat_map(model, table).axes[0]
        rows, columns = axes.get_yticklabels(), axes.get_xticklabels()
        return {
            (rows[row].get_text(), columns[column].get_text()): round(value, 2)
            for (row, column), value in np.ndenumerate(axes.images[0].get_array())
        }

    assert cells("stack")["..|GC", "CG"] == -3.4
    assert cells("hairpin")["3", ""] == 5.4
    assert len(cells("tetraloop")) == 16


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda m: plot.structure("ACGU"), "needs a structure"),
        (lambda m: plot.structure("ACGU", "..."), "3 positions for 4 residues"),
        (lambda m: plot.structure("A" * 10_001, "." * 10_001), "at most 10,000 nt"),
        (lambda m: plot.structure("A" * 5000, "(." * 1666 + ".." + ")" * 1666), "too deeply"),
        (lambda m: plot.structure(HAIRPIN, probabilities=np.zeros((3, 3))), "for 3 residues"),
        (lambda m: plot.dot_plot(np.full((3, 3), np.nan)), "between 0 and 1"),
        (lambda m: plot.arcs("(...)", "(..)"), "4 positions for 5 residues"),
        (lambda m: plot.heat_map(m, "stak"), "did you mean 'stack'"),
        (lambda m: plot.reliability([]), "no probable pairs"),
        (lambda m: plot.arcs("(...)").save("x.jpg"), "must end in .svg"),
    ],
)
def test_bad_requests_name_their_cause(model, draw, message):
    with pytest.raises(rnagc.Error, match=message):
        draw(model)


def test_names_stay_text_in_every_picture(model):
    record = HAIRPIN._replace(name=HOSTILE + "\0")
    ensemble = model.ensemble(record.sequence)
    trained = model.replace(provenance={"history": [{"pass": 1, "loss": 2}]})
    for picture in (
        plot.structure(record),
        plot.arcs(ensemble.best(), record),
        plot.dot_plot(ensemble, record),
        plot.alignment(Alignment(HOSTILE, ("a",), ("ACGU",))),
        plot.alignment(Alignment("", (HOSTILE,), ("ACGU",))),
        plot.sen_ppv({HOSTILE: {"exact": {"pooled": {"sen": 1, "ppv": 1, "f": 1}}}}),
        plot.learning({HOSTILE: trained}),
        plot.reliability([(ensemble, record)], title=HOSTILE),
        plot.heat_map(model, "stack", title=HOSTILE),
    ):
        assert any(HOSTILE in (text or "") for text in texts(picture.to_bytes()))


def test_jupyter_gets_an_image_and_files_repeat():
    pixels = imread(io.BytesIO(plot.arcs("((...))", "(.....)")._repr_png_()))
    assert {(0, 114, 178), (213, 94, 0)} <= set(
        map(tuple, (pixels[..., :3] * 255).round().reshape(-1, 3).tolist())
    )
    for format in ("svg", "pdf"):
        assert plot.structure(HAIRPIN).to_bytes(format) == plot.structure(HAIRPIN).to_bytes(format)


def test_a_failure_leaves_the_old_file(tmp_path):
    def pictures():
        yield plot.structure(HAIRPIN)
        raise KeyboardInterrupt

    (path := tmp_path / "x.pdf").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        plot.save_all(pictures(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_many_records_are_numbered_and_never_named(run, tmp_path, monkeypatch):
    Path("out").mkdir()
    text = f">{HOSTILE}\nGGGGAAAACCCC\n>bad\nGGJ\n>../last\nGGGAAAACCC\n"
    result = run("-", "-o", "out/x.svg", input=text)
    assert (result.exit_code, "record 'bad'" in result.stderr) == (1, True)
    files = sorted(path for path in tmp_path.rglob("*") if path.is_file())
    assert files == [tmp_path / "out/x-1.svg", tmp_path / "out/x-2.svg"]
    assert HOSTILE in texts(files[0].read_bytes())
    assert "../last" in texts(files[1].read_bytes())

    assert run("dots", EXAMPLES / "rnas.fa", "-o", "x.pdf").exit_code == 0
    assert len(re.findall(rb"/Type /Page\b", Path("x.pdf").read_bytes())) == 3
    assert "takes one picture" in run("arcs", "-", "-o", "-", input=text).stderr
    assert "is named 'nobody'" in run("-", "--name", "nobody", "-o", "y.svg", input=text).stderr
    monkeypatch.setattr(records, "MAX_PICTURES", 1)
    assert "choose some with --name" in run("-", "-o", "y.svg", input=text).stderr
    chosen = run("arcs", "-", "--name", "../last", "-o", "-", input=text)
    assert "../last" in texts(chosen.stdout_bytes)


def test_the_command_colours_by_reactivity(run):
    Path("x.shape").write_text("5 1.2\n6 0.9\n")
    result = run("-", "--shape", "x.shape", "-o", "-", input="GGGGAAAACCCC\n")
    assert "reactivity (grey: no data)" in texts(result.stdout_bytes)
    assert run("-", "-o", "x.gif", input="GGGGAAAACCCC\n").exit_code == 2


def test_without_the_extra_there_is_one_line(tmp_path):
    script = "import sys; sys.modules['matplotlib'] = None; from rnagc.cli.main import main; main()"
    arguments = [sys.executable, "-c", script, "plot", EXAMPLES / "rnas.fa", "-o", "x.svg"]
    result = subprocess.run(arguments, capture_output=True, text=True, cwd=tmp_path)
    line = "rnagc: error: pictures need Matplotlib and nuc2d: pip install 'rnagc[plot]'\n"
    assert (result.returncode, result.stderr) == (1, line)
