"""Consensus methods against ViennaRNA, single-sequence folding and enumeration."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
import RNA
from click.testing import CliRunner
from scipy.linalg import expm

import rnagc
from rnagc import Averaged, Consensus, EachRow, Method, Phylogenetic
from rnagc.cli.main import rnagc as cli
from rnagc.runtime.consensus import likelihoods, stacking, trees
from rnagc.runtime.consensus.components import Subject
from rnagc.runtime.consensus.methods import METHODS, opinions
from rnagc.runtime.consensus.substitution import read_values, shipped_values
from rnagc.runtime.engine.evidence import Evidence
from rnagc.runtime.measures import distances
from rnagc.runtime.structure import partners

TRNA = "GCGGAUUUAGCUCAGUUGGGAGAGCGCCAGACUGAAGAUCUGGAGGUCCUGUGUUCGAUCCACAGAAUUCGCACCA"
CLOVERLEAF = "(((((((..((((........)))).(((((.......))))).....(((((.......))))))))))))...."
HAIRPINS = str(Path(__file__).parents[2] / "examples/hairpins.sto")


def family(seed, rows, change=0.2, noise=0.03, gaps=0.0):
    """tRNAs whose pairs change together, with some noise."""
    random, mates = np.random.default_rng(seed), partners(CLOVERLEAF)
    codes = np.tile(["ACGU".index(base) for base in TRNA], (rows, 1))
    codes = np.where(random.random(codes.shape) < change, random.integers(0, 4, codes.shape), codes)
    left = np.flatnonzero(mates > np.arange(len(mates)))
    codes[:, mates[left]] = 3 - codes[:, left]
    codes = np.where(random.random(codes.shape) < noise, random.integers(0, 4, codes.shape), codes)
    codes[random.random(codes.shape) < gaps] = 4
    return [row.tobytes().decode() for row in np.frombuffer(b"ACGU-", np.uint8)[codes]]


@pytest.mark.parametrize("seed", range(8))
def test_rnaalifold_is_viennarnas_without_gaps(seed):
    rows = family(seed, 2 + seed, noise=0.02 * seed)
    rows += rows[: seed % 3]
    details = RNA.md()
    details.pf_smooth = 0
    compound = RNA.fold_compound(rows, details)
    _, energy = compound.mfe()
    compound.pf()
    ours = Consensus(rows, "rnaalifold")
    best = ours.decode()
    assert best.score == pytest.approx(energy, abs=1e-4)
    theirs = compound.eval_structure(best.structure) - compound.eval_covar_structure(best.structure)
    assert theirs == pytest.approx(energy, abs=1e-4)
    expected = np.array(compound.bpp())[1:, 1:]
    assert abs(np.triu(ours.pair_probabilities) - expected).max() < 0.005


def test_neighbours_are_read_past_gaps():
    rows = ["AGGGC-AGAACAGCCC-U", "AGGGCAAGAA-AGCCCAU", "-GGGCAAGAAC-GCCCAU", "AGGGCAAGAACAGCCCAU"]
    closed = ["AGGGCAAGAACAGCCCUU", "AGGGCAAGAAAAGCCCAU", "NGGGCAAGAACCGCCCAU", rows[3]]
    gapped, filled = (rnagc.alifold(x[:2] + x[3:], "rnaalifold") for x in (rows, closed))
    assert gapped == filled
    assert gapped.structure == ".((((.......)))).."


@pytest.mark.parametrize("name", ["turner2004", "g6", "basic"])
@pytest.mark.parametrize("kind", [Averaged, Phylogenetic, EachRow])
@pytest.mark.parametrize("copies", [1, 3])
def test_one_row_is_single_sequence_folding(name, kind, copies):
    sequence = TRNA[:30] + "N" + TRNA[31:]
    alone = rnagc.load(name).ensemble(sequence)
    row = "-" + sequence[:9] + "--" + sequence[9:]
    kept = np.flatnonzero(np.array(list(row)) != "-")
    ours = Consensus([row] * copies + ["-" * len(row)], Method([(1, kind(name))]))
    found = ours.pair_probabilities[np.ix_(kept, kept)]
    assert found == pytest.approx(alone.pair_probabilities, abs=2e-6)
    if kind is not EachRow:
        assert ours.best().score == pytest.approx(alone.best().score, abs=1e-6)


@pytest.mark.parametrize("paired", [False, True])
def test_tree_likelihoods_are_sums_over_all_ancestors(paired):
    values, random = shipped_values(), np.random.default_rng(0)
    process = values.paired if paired else values.unpaired
    leaves = likelihoods.PAIR_LEAVES if paired else likelihoods.LEAVES
    tree = trees.from_newick("((a:0.1,x:1,b:0.4):0.2,(c:0.3,d:0.05):0.6,e:0.7);", "abcde")
    symbols = random.integers(0, len(leaves), (5, 4)).astype(np.uint8)
    rates = (process.flux - np.diag(process.flux.sum(1))) / process.frequencies[:, None]
    a, b, c, d, e = (
        leaves[row] @ expm(rates * time).T
        for row, time in zip(symbols, (0.1, 0.4, 0.3, 0.05, 0.7), strict=True)
    )
    first, second = expm(rates * 0.2), expm(rates * 0.6)
    total = sum(
        process.frequencies[root]
        * (first[root, u] * a[:, u] * b[:, u])
        * (second[root, v] * c[:, v] * d[:, v])
        * e[:, root]
        for root, u, v in itertools.product(range(len(rates)), repeat=3)
    )
    found = likelihoods.Pruning(tree, process, leaves).log_likelihoods(symbols)
    assert found == pytest.approx(np.log(total), abs=1e-9)


def test_a_deep_tree_does_not_underflow():
    count, process = 3000, shipped_values().unpaired
    star = trees.Tree([count] * count, np.full(count, 200.0), [*range(count), -1])
    symbols = np.random.default_rng(0).integers(0, 4, (count, 3)).astype(np.uint8)
    found = likelihoods.Pruning(star, process, likelihoods.LEAVES).log_likelihoods(symbols)
    assert found == pytest.approx(np.log(likelihoods.LEAVES @ process.frequencies)[symbols].sum(0))


def test_the_tree_of_simulated_rows_is_recovered():
    process, random = shipped_values().any, np.random.default_rng(1)

    def evolve(states, time):
        steps = process.transitions(np.array([time]))[0].cumsum(1)[states]
        return (random.random((len(states), 1)) > steps[:, :3]).sum(1)

    first = random.choice(4, 20_000, p=process.frequencies)
    second = evolve(first, 0.15)
    rows = [evolve(first, 0.1), evolve(second, 0.3), evolve(first, 0.4), evolve(second, 0.05)]
    tree = trees.estimate(np.array(rows, np.uint8), process)
    assert tree.parents[0] == tree.parents[2] or tree.parents[1] == tree.parents[3]
    assert tree.lengths.sum() == pytest.approx(1.0, rel=0.05)


def structures(length):
    yield "." * length
    for i, j in itertools.combinations(range(length), 2):
        for inner in structures(j - i - 1) if j - i >= 4 else ():
            for rest in structures(length - j - 1):
                yield f"{'.' * i}({inner}){rest}"


def test_pfold_is_the_posterior_over_all_structures():
    rows, values = ["GGCAAAGGCCA", "GACAAUGGUCA", "CUCANAGGAGU"], shipped_values()
    newick = "(1:0.1,2:0.2,3:0.3);"
    ours = Consensus(rows, "pfold", tree=newick)
    left, right = np.indices((11, 11)).reshape(2, -1)
    tree, codes = trees.from_newick(newick, "123"), ours.alignment.codes()
    odds = likelihoods.pairing_odds(tree, values, codes, left, right).reshape(11, 11)
    expected, total = np.zeros((11, 11)), 0
    for structure in structures(11):
        mates = partners(structure)
        opening = np.flatnonzero(mates > np.arange(11))
        weight = np.exp(
            values.prior.score("A" * 11, structure) + odds[opening, mates[opening]].sum()
        )
        expected[opening, mates[opening]] += weight
        total += weight
    assert np.triu(ours.pair_probabilities) == pytest.approx(expected / total, abs=2e-6)


def test_a_mixture_is_the_weighted_mean_and_its_samples_follow_it():
    rows, model = family(0, 4, noise=0.1, gaps=0.04), rnagc.load("turner2004")
    expected = 0.25 * Consensus(rows, "rnaalipffold-centroid").pair_probabilities
    for row in rows:
        kept = np.flatnonzero(np.array(list(row)) != "-")
        own = model.ensemble(row.replace("-", "")).pair_probabilities
        expected[np.ix_(kept, kept)] += 0.75 * own / len(rows)
    mixture = Consensus(rows, Method([(1, Averaged()), (3, EachRow())]))
    assert mixture.pair_probabilities == pytest.approx(expected, abs=2e-6)

    structure = mixture.centroid().structure
    mates = partners(structure)
    true = expected[mates >= 0, mates[mates >= 0]].sum() / 2
    apart = distances(mates, [one.structure for one in mixture.sample(3000, seed=0)])
    mean = structure.count("(") + expected.sum() / 2 - 2 * true
    assert apart.mean() == pytest.approx(mean, abs=4 * apart.std() / len(apart) ** 0.5)
    assert mixture.credibility_limit(structure, 0.95, 3000) == np.sort(apart)[2849]


@pytest.mark.parametrize("method", METHODS)
def test_empty_rows_and_columns_and_the_order_of_rows_change_nothing(method):
    rows = family(1, 8, change=0.5, gaps=0.01)
    structure = rnagc.alifold(rows, method).structure
    assert distances(partners(CLOVERLEAF), [structure])[0] <= 4
    padded = [f"-{row[:20]}..{row[20:]}".lower().replace("u", "t") for row in reversed(rows)]
    found = rnagc.alifold([*padded, "-" * 79], method).structure
    assert found == f".{structure[:20]}..{structure[20:]}"


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "rows", [["A"], ["G-", "-C"], ["NNNNNNN", "NNN-NNN"], ["G---", "-C--", "--A-", "---U"]]
)
def test_alignments_too_small_to_pair(method, rows):
    assert rnagc.alifold(rows, method, gamma=1).structure == "." * len(rows[0])


@pytest.mark.parametrize("method", ["mixture", "rnaalifold", "pfold"])
def test_a_deep_alignment(method):
    assert rnagc.alifold(family(2, 3000, 0.5, noise=0), method).structure == CLOVERLEAF


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        (["GGGA", "GGA", "GGGA"], {}, "row 2 has 3 columns"),
        (["GG!A"], {}, "row 1: '!' at position 3"),
        (["--", "--"], {}, "no residues"),
        ([], {}, "no residues"),
        ("GGGA", {}, "a list of its rows"),
        (["A" * 10_001], {}, "limit of 10,000"),
        (["GGGA"], {"method": "pfolt"}, "unknown method"),
        (["GGGA"], {"method": "petfold", "decoder": "best"}, "no best structure"),
        (["GGGA"], {"method": Method([(-1, EachRow())])}, "weights"),
        (["GGGA", "GGGC"], {"tree": "(1:0.1,3:0.1);"}, "no leaf for the row 2"),
        (["GGGA", "GGGC"], {"tree": "(1,2);"}, "no length"),
        (["GGGA", "GGGC"], {"tree": "((1:1,2:1);"}, "Newick"),
        (["GGGA", "GGGC"], {"tree": "(1:1,2:1);\n(1:1,2:2);"}, "one tree .* found 2"),
    ],
)
def test_bad_input_is_named(rows, settings, message):
    with pytest.raises(rnagc.Error, match=message):
        rnagc.alifold(rows, **settings)


def test_training_finds_that_pairs_change_together(tmp_path):
    names = tuple(map(str, range(30)))
    alignments = [
        rnagc.Alignment("tRNA", names, tuple(family(seed, 30, 0.08, 0)), CLOVERLEAF)
        for seed in range(4)
    ]
    values = rnagc.train_consensus(alignments)
    gc, au, gu = 9, 3, 11
    assert values.paired.flux[gc, au] > 20 * values.paired.flux[gc, gu]
    assert values.any.flux.sum() == pytest.approx(1, abs=0.05)
    assert values.rules["F.1"] == pytest.approx((4 * 17 + 1) / (4 * 21 + 2))
    values.save(path := tmp_path / "values.json")
    assert (read_values(path).paired.flux == values.paired.flux).all()
    assert rnagc.alifold(family(9, 12, 0.6, 0), "pfold", values=path).structure == CLOVERLEAF
    path.write_text(path.read_text().replace('"flux"', '"flow"'))
    with pytest.raises(rnagc.Error, match="'flux' is missing"):
        read_values(path)


def test_the_shipped_values_are_those_of_the_training_set(shared):
    trained, shipped = rnagc.train_consensus(shared / "data/alignments/train"), shipped_values()
    assert trained.paired.flux == pytest.approx(shipped.paired.flux)
    assert trained.pair_scores == pytest.approx(shipped.pair_scores)


def test_the_command_skips_a_ragged_alignment_and_names_its_row(tmp_path):
    (ragged := tmp_path / "ragged.fa").write_text(
        ">a\nGGGA-AACCC\n>short\nGGGAACCC\n>c\nGGGAAAACCC\n"
    )
    arguments = ["alifold", str(ragged), HAIRPINS, "--method", "rnaalifold", "--format", "jsonl"]
    done = CliRunner().invoke(cli, arguments)
    assert done.exit_code == 1
    assert "short" in done.stderr
    found = json.loads(done.stdout)
    expected = rnagc.alifold(next(rnagc.read_alignments(HAIRPINS)), "rnaalifold")
    assert (found["structure"], found["score"]) == expected


def test_evaluate_gives_both_processes(tmp_path):
    arguments = ["evaluate", "--method", "rnaalifold", "--json"]
    report = json.loads(CliRunner().invoke(cli, [*arguments, HAIRPINS]).stdout)
    assert (report["columns"]["sequences"], report["rows"]["sequences"]) == (1, 3)
    rows = ">one\nGGCACUUCGGUGCCAA\n>two\nGACACGAAAGUGUCA-\n>three\nGG-ACUUCGGU-CCAA\n"
    (other := tmp_path / "other.fa").write_text(rows)
    done = CliRunner().invoke(cli, [*arguments, str(other), "--references", HAIRPINS])
    realigned = json.loads(done.stdout)
    assert realigned["columns"] is None
    assert realigned["rows"]["exact"] == report["rows"]["exact"]


def test_the_training_command_writes_values_for_alifold(tmp_path):
    rows = "".join(f"row{k} {row}\n" for k, row in enumerate(family(0, 30, 0.08, 0)))
    seeds, values = tmp_path / "seeds.sto", tmp_path / "values.json"
    seeds.write_text(f"# STOCKHOLM 1.0\n{rows}#=GC SS_cons {CLOVERLEAF}\n//\n")
    assert CliRunner().invoke(cli, ["alitrain", str(seeds), "-o", str(values)]).exit_code == 0
    assert (read_values(values).pair_scores == rnagc.train_consensus(seeds).pair_scores).all()
    done = CliRunner().invoke(cli, ["alifold", str(seeds), "--values", str(values)])
    assert CLOVERLEAF in done.stdout


def test_a_temperature_never_changes_the_method():
    def run(*options):
        return CliRunner().invoke(cli, ["alifold", HAIRPINS, *options])

    assert run("-T", "60").exit_code == run("-T", "60", "--method", "pfold").exit_code == 2
    warm = run("-T", "60", "--method", "rnaalifold")
    assert warm.exit_code == 0
    assert warm.stdout != run("--method", "rnaalifold").stdout


def test_leaves_may_have_odd_names():
    names, rows = ("a/1-12", "12", "h(x):1,2"), ("GGGGAAAACCCC", "GGCGAAAACGCC", "GAGGAAAACCUC")
    odd = "((a/1-12:0.1,12:0.2,:1)95:0.3,\r\n 'h(x):1,2' : 1e-1[a note]);"
    found = rnagc.alifold(rnagc.Alignment("", names, rows), "pfold", tree=odd)
    assert found == rnagc.alifold(rows, "pfold", tree="((1:0.1,2:0.2):0.3,3:0.1);")


def test_the_default_is_the_posterior_under_the_networks_log_odds():
    rows = ["GGGC-AAAGCCC", "GGAC-AAUGUCC", "GGUC-NAAGACU"]
    ours = Consensus(rows)
    subject = Subject(ours.alignment.codes(), shipped_values())
    left, right, features = stacking.candidates(subject, opinions())
    places, odds = subject.columns.places, np.full((12, 12), -np.inf)
    odds[places[left], places[right]] = stacking.shipped_network().log_odds(features)
    expected, weights = np.zeros((12, 12)), {}
    for structure in structures(12):
        mates = partners(structure)
        opening = np.flatnonzero(mates > np.arange(12))
        weights[structure] = np.exp(odds[opening, mates[opening]].sum())
        expected[opening, mates[opening]] += weights[structure]
    expected /= sum(weights.values())
    assert np.triu(ours.pair_probabilities) == pytest.approx(expected, abs=2e-6)
    assert ours.best().structure == max(weights, key=weights.get) == "((((....))))"


def test_hints_are_log_weights_on_the_pairs_of_each_row():
    rows, hint = ["GGGCAAAAGCCC", "GG-CAAUGGUCC"], Phylogenetic(gaps=1)
    likely = Consensus(rows, Method([(1, hint)])).pair_probabilities
    bonus = np.where(likely > 1e-3, np.sqrt(likely), 0) - 0.3
    expected, model = np.zeros((12, 12)), rnagc.load("turner2004")
    for row in rows:
        kept = np.ix_(*[np.flatnonzero(np.array(list(row)) != "-")] * 2)
        sequence = row.replace("-", "")
        codes = np.array(["ACGU".index(base) for base in sequence], np.uint8)
        found = model.engine.posterior(codes, Evidence(pair_matrix=bonus[kept]), cutoff=1e-6).pairs
        expected[kept[0][found.left, 0], kept[0][found.right, 0]] += found.values / 2
    ours = Consensus(rows, Method([(1, EachRow(hints=(hint,)))]))
    assert np.triu(ours.pair_probabilities) == pytest.approx(expected, abs=2e-6)


def test_by_default_one_row_gets_the_default_models_structure():
    sequence = "CCUCCCAAGCCUAUCAACGAUGCUCAAACAGGGAGGU"
    assert rnagc.alifold([sequence] * 2).structure == rnagc.load().fold(sequence).structure
