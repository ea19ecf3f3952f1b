"""The iterative methods. Each takes a state to the next, so any state can be saved and resumed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from rnagc.runtime.engine.engine import Example
from rnagc.runtime.engine.evidence import Floats
from rnagc.runtime.engine.packing import Tally
from rnagc.runtime.model import Model
from rnagc.runtime.parameters.layout import Layout
from rnagc.runtime.training.objective import Objective
from rnagc.runtime.training.settings import Settings, TrainingError
from rnagc.runtime.training.tidying import Reference
from rnagc.runtime.training.uniform import normaliser_of
from rnagc.runtime.training.workers import Workers, summed

State = dict[str, NDArray[Any]]
"""Its "result" is the vector of the model so far, and after a pass its "loss" is that pass's."""


class Method(Protocol):
    def begin(self) -> State: ...

    def advance(self, state: State, number: int) -> Iterator[State]:
        """Run what is left of the pass of that number. The last state is the one at its end."""

    def model(self, result: Floats) -> Model: ...


def _dot(left: Floats, right: Floats) -> float:
    # BLAS would round differently with the number of its own threads.
    return float((left * right).sum())


class Lbfgs:
    """L-BFGS (Nocedal 1980), scaled by how often each weight is used. A pass is one step.

    SciPy's version cannot stop, save its state and go on.
    """

    _MEMORY = 20
    _TRIALS = 20

    def __init__(self, objective: Objective, references: Sequence[Reference]) -> None:
        self._objective, self._references = objective, references
        self._scale = 1 / (objective.usage(references) + objective.precision + 1)
        self.model = objective.model

    def begin(self) -> State:
        empty = np.zeros((0, len(self._scale)))
        return self._at(self._objective.start) | {"moves": empty, "turns": empty}

    def advance(self, state: State, number: int) -> Iterator[State]:
        here, loss, gradient = state["result"], float(state["loss"]), state["gradient"]
        direction = self._direction(gradient, state["moves"], state["turns"])
        slope = _dot(direction, gradient)
        longest = 5.0 if len(state["moves"]) else 1.0
        size = longest / max(longest, abs(direction).max(initial=0))
        for _ in range(self._TRIALS if slope < -1e-12 * abs(loss) else 0):
            there = self._at(here + size * direction)
            rise = float(there["loss"]) - loss
            if rise <= 1e-4 * size * slope:
                move, turn = size * direction, there["gradient"] - gradient
                state = state | there
                if _dot(move, turn) > 0:
                    for name, row in (("moves", move), ("turns", turn)):
                        state[name] = np.vstack([state[name][1 - self._MEMORY :], row])
                break
            # To the least point of the parabola through what is known.
            size *= min(max(-slope * size / (2 * (rise - slope * size)), 0.1), 0.5)
        yield state

    def _at(self, vector: Floats) -> State:
        loss, gradient = self._objective.loss(vector, self._references)
        penalty, pull = self._objective.penalty(vector)
        return {"result": vector, "loss": np.array(loss + penalty), "gradient": gradient + pull}

    def _direction(self, gradient: Floats, moves: Floats, turns: Floats) -> Floats:
        direction, shares = -gradient, []
        for move, turn in zip(moves[::-1], turns[::-1], strict=True):
            shares.append(_dot(move, direction) / _dot(move, turn))
            direction = direction - shares[-1] * turn
        direction = direction * self._scale
        if len(moves):
            direction *= _dot(moves[-1], turns[-1]) / _dot(turns[-1] * self._scale, turns[-1])
        for move, turn, share in zip(moves, turns, shares[::-1], strict=True):
            direction = direction + move * (share - _dot(turn, direction) / _dot(move, turn))
        return direction


class Online:
    """A step for each mini-batch. The prior acts by a proximal step, which is always stable."""

    _MOMENTUM, _MEMORY = 0.8, 0.99
    _DAMPING = 0.5
    """In counts. It keeps a weight that is seldom used from moving as fast as a common one."""
    _RECENCY = 3
    """In the average, step t weighs t to this power (Shamir and Zhang 2013)."""

    def __init__(
        self, objective: Objective, references: Sequence[Reference], settings: Settings
    ) -> None:
        self._objective, self._references, self._settings = objective, references, settings
        self.model = objective.model

    def begin(self) -> State:
        start, zero = self._objective.start, np.zeros_like(self._objective.start)
        vectors = {"result": start, "point": start, "mean": zero, "square": zero}
        return vectors | {"steps": np.array(0), "loss": np.array(0.0)}

    def advance(self, state: State, number: int) -> Iterator[State]:
        settings, size = self._settings, len(self._references)
        order = np.random.default_rng([settings.seed, number]).permutation(size)
        batches = np.array_split(order, -(-size // settings.batch))
        for k in range(int(state["steps"]) - number * len(batches), len(batches)):
            # The longest go first, so that no thread is left with one at the end.
            batch = sorted((self._references[i] for i in batches[k]), key=lambda x: -len(x.codes))
            loss, gradient = self._objective.loss(state["point"], batch)
            state = state | {"steps": state["steps"] + 1, "loss": state["loss"] * (k > 0) + loss}
            direction, rates = self._step(state, loss, gradient)
            pull = rates * self._objective.precision * (len(batch) / size)
            point = state["point"] - rates * direction + pull * self._objective.centre
            point = state["point"] = point / (1 + pull)
            share = (self._RECENCY + 1) / (self._RECENCY + state["steps"])
            average = state["result"] + share * (point - state["result"])
            state["result"] = average if settings.average else point
            yield state

    def _step(self, state: State, loss: float, gradient: Floats) -> tuple[Floats, Floats | float]:
        """The direction of ascent, and each weight's step size. The moments are updated."""
        rate, steps = self._settings.rate or 0.0, int(state["steps"])
        if self._settings.optimiser == "passive-aggressive":
            return gradient, min(rate, max(loss, 0.0) / max(_dot(gradient, gradient), 1e-12))
        if self._settings.optimiser == "adagrad":
            state["square"] = state["square"] + gradient**2
            return gradient, rate / (np.sqrt(state["square"]) + self._DAMPING)
        # Dividing by the number of steps at first is Adam's correction of bias.
        for name, memory, value in (
            ("mean", self._MOMENTUM, gradient),
            ("square", self._MEMORY, gradient**2),
        ):
            state[name] = state[name] + (value - state[name]) * ((1 - memory) / (1 - memory**steps))
        return state["mean"], rate / (np.sqrt(state["square"]) + self._DAMPING)


class ExpectationMaximisation:
    """The inside-outside algorithm. The loss is -log P(sequences) before the pass's update."""

    def __init__(
        self, start: Model, references: Sequence[Reference], settings: Settings, workers: Workers
    ) -> None:
        self._start, self._settings, self._workers = start, settings, workers
        self._examples = [Example(x.codes, weight=x.weight) for x in references]
        self._layout = Layout(start.grammar, start.parameters, settings.frozen)

    def begin(self) -> State:
        vector, free = self._layout.to_vector(self._start.parameters), self._layout.trainable
        if self._start.scheme == "probabilistic":
            return {"result": vector}
        if not vector[free].any():  # nothing else would tell one pair from another
            vector[free] = np.random.default_rng(self._settings.seed).normal(0, 0.3, free.sum())
            for name, part in self._layout.slices.items():
                if name.endswith(".tail"):
                    vector[part] *= ~free[part]
        return {"result": self._update(vector)["result"]}

    def advance(self, state: State, number: int) -> Iterator[State]:
        yield self._update(state["result"])

    def model(self, result: Floats) -> Model:
        parameters = self._layout.from_vector(result)._replace(
            scheme="probabilistic", unknown="mean", normaliser=normaliser_of(self._start.grammar)
        )
        return self._start.replace(parameters=parameters)

    def _update(self, vector: Floats) -> State:
        from rnagc.runtime.training.estimation import estimate

        model, settings = self.model(vector), self._settings
        longest = max(len(example.codes) for example in self._examples)

        def work(chunk: Sequence[Example]) -> tuple[float, Tally]:
            logs, tally = model.engine.expect(chunk, longest)
            return _dot(logs, np.array([example.weight for example in chunk])), tally

        likelihood, tally = summed(self._workers.map(work, self._examples, model))
        counts = model.engine.counts(tally)
        fitted = estimate(
            model.grammar, counts, model.parameters, settings.pseudocount, settings.frozen
        )
        return {"result": self._layout.to_vector(fitted), "loss": np.array(-likelihood)}


def iterative_method(
    start: Model, references: Sequence[Reference], settings: Settings, workers: Workers
) -> Method:
    if settings.method == "em":
        return ExpectationMaximisation(start, references, settings, workers)
    objective = Objective(start, settings, workers)
    if not len(objective.start):
        raise TrainingError("every table is frozen, so there is nothing to train")
    if settings.method == "cml":
        return Lbfgs(objective, references)
    return Online(objective, references, settings)
