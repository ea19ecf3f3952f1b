"""Batches on threads, on any executor and on Dask give the results of one process."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from itertools import count, islice

import numpy as np
import pytest
from distributed import LocalCluster
from running import fasta, invoke, random_sequences

import rnagc
from rnagc.runtime import batch, cluster

SEQUENCES = random_sequences(300, 50)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(batch, "_REMOTE_CHUNK_CELLS", 50_000)


@pytest.fixture(scope="module")
def model():
    return rnagc.load("turner2004")


@pytest.fixture(scope="module")
def expected(model):
    return [model.fold(sequence) for sequence in SEQUENCES]


@pytest.fixture
def address():
    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as running:
        yield running.scheduler_address


@pytest.mark.parametrize("remote", [False, True])
def test_endless_input_is_read_only_a_little_ahead(remote):
    numbers = count()
    with ThreadPoolExecutor(2) as pool:
        results = batch.ordered_map(str, numbers, lambda _: 100, 2, pool if remote else None)
        with closing(results):
            assert list(islice(results, 3000)) == list(map(str, range(3000)))
    assert next(numbers) < 4000


def test_processes(model, expected):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert model.fold_many(SEQUENCES, executor=pool, threads=2) == expected
        known = [rnagc.Record("", x, y) for x, (y, _) in zip(SEQUENCES, expected, strict=True)]
        remote = rnagc.evaluate(known[:20], model, decoder="centroid", executor=pool)
        assert remote == rnagc.evaluate(known[:20], model, decoder="centroid")
        with pytest.raises(rnagc.Error, match="position 5"):
            model.fold_many(["ACGU7"], executor=pool)


def test_a_model_is_sent_only_where_it_is_unknown(model, expected):
    sent = []

    class Forgetful(ThreadPoolExecutor):
        def submit(self, work, key, payload, chunk):
            sent.append(payload is not None)
            if len(sent) == 20:
                super().submit(cluster._functions.clear)
            return super().submit(work, key, payload, chunk)

    with Forgetful(1) as pool:
        assert model.fold_many(SEQUENCES, executor=pool, threads=1) == expected
    assert len(sent) > 38
    assert 2 <= sum(sent) <= 5


class Killing:
    """An executor that kills a worker of the test's cluster as the third task is handed to it."""

    def __init__(self, executor):
        self.executor, self.tasks = executor, 0

    def submit(self, *task):
        self.tasks += 1
        if self.tasks == 3:
            victim = self.executor.submit(os.getpid).result()
            future = self.executor.submit(*task)
            os.kill(victim, signal.SIGKILL)
            return future
        return self.executor.submit(*task)


def test_folding_on_dask_outlives_a_worker(address, model, expected):
    text = fasta([*SEQUENCES, "ACGU7", "GGGAAACCC"])
    there, here = (invoke("fold", "-", *x, stdin=text) for x in (["--scheduler", address], []))
    assert (there.exit_code, there.stdout, there.stderr) == (1, here.stdout, here.stderr)
    with rnagc.connect(address) as executor:
        assert model.fold_many(SEQUENCES, executor=Killing(executor)) == expected


def test_training_on_dask_outlives_a_worker(address, expected):
    records = [rnagc.Record(f"s{k}", SEQUENCES[k], expected[k].structure) for k in range(60)]
    alone = rnagc.train("g6", records, "cml", passes=3, threads=1)
    with rnagc.connect(address) as executor:
        killing = Killing(executor)
        spread = rnagc.train("g6", records, "cml", passes=3, executor=killing)
    assert killing.tasks > 3
    for name, values in alone.parameters.values.items():
        np.testing.assert_allclose(spread.parameters.values[name], values, rtol=0, atol=1e-9)


def test_threads_are_in_the_kernels_of_two_ensembles_at_once(model, monkeypatch):
    meeting, posterior = threading.Barrier(2, timeout=20), type(model.engine).posterior

    def meet(*arguments, **settings):
        meeting.wait()
        return posterior(*arguments, **settings)

    expected = [model.fold(sequence, "mea") for sequence in SEQUENCES[:2]]
    monkeypatch.setattr(type(model.engine), "posterior", meet)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(model.fold, SEQUENCES[:2], ["mea"] * 2)) == expected
