"""The iterative methods: gradients, convergence, repeatability and checkpoints."""

import itertools
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from training_samples import TIED, architecture, folded, same_values

import rnagc
from oracles import brute
from oracles.grammars import random_grammar, random_parameters, random_sequence
from rnagc.runtime.structure import partners
from rnagc.runtime.training import checkpoints
from rnagc.runtime.training.data import gather
from rnagc.runtime.training.objective import Objective
from rnagc.runtime.training.settings import Settings
from rnagc.runtime.training.tidying import tidy
from rnagc.runtime.training.workers import Workers

RUNS = {
    "cml": {"method": "cml", "margin": 0.2},
    "adam": {"method": "online", "batch": 64},
    "hinge": {"method": "online", "loss": "hinge", "margin": 1, "optimiser": "adagrad"},
    "em": {"method": "em"},
}


def objective_of(model, records, **options):
    settings = Settings("online", **options).checked()
    references, _ = tidy(model, gather(records, None, settings)[0], Workers(1))
    return Objective(model, settings, Workers(1)), references


def assert_gradient_by_table(objective, references, rng):
    """Finite differences along a random direction within each table. Gives those that matter."""
    point, used = objective.start + rng.normal(0, 0.1, len(objective.start)), set()
    _, gradient = objective.loss(point, references)
    for name, part in objective.layout.slices.items():
        direction = np.zeros(objective.layout.size)
        direction[part] = rng.normal(size=part.stop - part.start)
        direction = direction[objective.layout.trainable]
        up, down = (objective.loss(point + h * direction, references)[0] for h in (1e-4, -1e-4))
        assert gradient @ direction == pytest.approx((up - down) / 2e-4, rel=1e-5, abs=1e-5), name
        used |= {name} if abs(gradient @ direction) > 1e-4 else set()
    return used


@pytest.mark.parametrize("options", [{}, {"margin": 0.3, "miss": 0.7}, {"doubt": 2, "extra": 0.5}])
def test_gradients_equal_finite_differences_for_every_kind_of_tie(options):
    data = [*folded(6), rnagc.Record("n", "GGCGAAGCNC", ".((...))..")]
    objective, references = objective_of(architecture(TIED), data, **options)
    used = assert_gradient_by_table(objective, references, np.random.default_rng(0))
    assert used >= {name for name in objective.layout.slices if name != "S.3"}


@pytest.mark.parametrize("seed", range(3))
def test_gradients_of_random_grammars(seed):
    rng = np.random.default_rng(seed)
    model = architecture(random_grammar(rng))
    model = model.replace(parameters=random_parameters(model.grammar, rng))
    data = []
    for n in range(8, 22):
        sequence = random_sequence(rng, n)
        try:
            data.append(rnagc.Record("r", sequence, model.ensemble(sequence).sample(1, 0)[0][0]))
        except rnagc.Error:
            continue
    assert assert_gradient_by_table(*objective_of(model, data), rng)


@pytest.mark.parametrize("loss", ["likelihood", "hinge"])
@pytest.mark.parametrize("doubted", [{}, {"doubt": 0.4, "extra": 0.1}])
def test_the_loss_with_a_margin_equals_enumeration(loss, doubted):
    model = rnagc.load("g6")
    known = rnagc.Record("r", "GGAUACCAU", "((...))..")

    def pairs(structure):
        return {(i, j) for i, j in enumerate(partners(structure)) if j > i}

    truth = pairs(known.structure)
    derivations = list(brute.derivations(model.grammar, model.engine.scores, known[1]))

    def total(added, lacking):
        scores = [
            weight + added * len(pairs(one) - truth) + lacking * len(truth - pairs(one))
            for one, weight, _ in derivations
        ]
        return max(scores) if loss == "hinge" else np.logaddexp.reduce(scores)

    objective, references = objective_of(model, [known], margin=0.5, miss=2, loss=loss, **doubted)
    own = total(-0.1, -0.4) if doubted else model.score(known.sequence, known.structure)
    expected = total(0.5, 2) - own
    assert objective.loss(objective.start, references)[0] == pytest.approx(expected, abs=1e-8)


def test_cml_ends_where_the_gradient_balances_the_prior():
    start, l2 = rnagc.load("g6"), {"*": 0.5, "pair": 4}
    model = rnagc.train("g6", folded(), "cml", start=start, l2=l2, frozen="base", tolerance=1e-13)
    assert model.scheme == "weights"
    assert np.array_equal(model.parameters.values["base"], start.parameters.values["base"])
    objective, references = objective_of(model, folded())
    gradient = objective.loss(objective.start, references)[1]
    moved = objective.start - objective.layout.to_vector(start.parameters)
    for name, part in objective.layout.slices.items():
        if name != "base":
            np.testing.assert_allclose(gradient[part], -l2.get(name, 0.5) * moved[part], atol=1e-2)


@pytest.mark.parametrize("optimiser", ["adam", "adagrad", "passive-aggressive"])
def test_online_training_nears_the_optimum(optimiser):
    def loss(model):
        objective, references = objective_of(model, folded())
        return objective.loss(objective.start, references)[0]

    first = loss(rnagc.load(rnagc.runtime.loading.built_in_architectures()["g6"]))
    least = loss(rnagc.train("g6", folded(), "cml", passes=30))
    found = loss(rnagc.train("g6", folded(), "online", optimiser=optimiser, batch=4, passes=6))
    assert found - least < 0.1 * (first - least)


@pytest.mark.parametrize("name", ["g6", "basic", "stems"])
def test_em_never_lowers_the_likelihood(name):
    data = [x._replace(structure=None, sequence=x.sequence + "N") for x in folded(12)]
    model = rnagc.train(name, data, "em", pseudocount=0, passes=6)
    losses = [row["loss"] for row in model.provenance["history"]]
    losses.append(-sum(model.ensemble(x.sequence).log_partition for x in data))
    assert all(after < before for before, after in itertools.pairwise(losses))


@pytest.mark.parametrize("run", RUNS)
def test_threads_change_nothing(run):
    data = folded(70, longest=110)
    one, three = (rnagc.train("g6", data, **RUNS[run], passes=2, threads=n) for n in (1, 3))
    assert same_values(one, three) and one.provenance == three.provenance


def test_the_seed_decides_the_order():
    one, other = (rnagc.train("g6", folded(), "online", passes=1, seed=n) for n in (0, 1))
    assert not same_values(one, other)


def test_other_processes_give_the_same_model():
    options = {"method": "cml", "passes": 2, "validation": folded(5, 1)}
    data = folded(70, longest=110)
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        remote = rnagc.train("g6", data, **options, executor=executor)
    local = rnagc.train("g6", data, **options)
    assert same_values(remote, local) and remote.provenance == local.provenance


@pytest.mark.parametrize("run", RUNS)
def test_a_stopped_run_resumes_to_the_same_model(run, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "_INTERVAL", 0)
    data, options = folded(130), RUNS[run] | {"passes": 3, "validation": folded(4, 1)}
    told, resumed = [], []
    whole = rnagc.train("g6", data, **options, progress=told.append)

    def kill(event, calls=itertools.count()):  # noqa: B008
        if next(calls) == len(told) - 3:
            raise KeyboardInterrupt

    options["checkpoint"] = tmp_path / "run.npz"
    with pytest.raises(KeyboardInterrupt):
        rnagc.train("g6", data, **options, progress=kill)
    model = rnagc.train("g6", data, **options, progress=resumed.append)
    assert same_values(model, whole) and model.provenance == whole.provenance
    assert sum(x.records for x in resumed) <= 2 * len(data) < sum(x.records for x in told)
    with pytest.raises(rnagc.Error, match="checkpoint is of other data"):
        rnagc.train("g6", data[1:], **options)


def test_early_stopping_keeps_the_best_pass():
    options = {"method": "online", "batch": 8, "average": False}
    model = rnagc.train("g6", folded(), **options, validation=folded(9, 1), passes=40, patience=2)
    history, kept = model.provenance["history"], model.provenance["kept_pass"]
    assert len(history) < 40
    assert history[kept - 1]["validation_f"] == max(row["validation_f"] for row in history)
    assert same_values(model, rnagc.train("g6", folded(), **options, passes=kept))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "sgd"}, "method must be"),
        ({"margin": 1}, "setting of cml and online"),
        ({"method": "cml", "l2": -1}, "l2 must be"),
        ({"method": "cml", "l2": {"piar": 1}}, "piar"),
        ({"method": "cml", "patience": 1}, "needs validation"),
        ({"frozen": ["piar"]}, "piar"),
        ({"weights": [1, 2]}, "2 weights for 1"),
        ({"longest": 3}, "nothing to train on"),
        ({"start": "stems", "method": "online", "loss": "hinge"}, "needs a margin"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(rnagc.Error, match=message):
        rnagc.train("g6", folded(), **options)
