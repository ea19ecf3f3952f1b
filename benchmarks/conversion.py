"""How far each conversion moves pair probabilities, and how fast g6 emits and is recovered.

Every shipped model is converted, and every other built-in architecture with random weights.
"""

import numpy as np
from timing import cpu_time

import rnagc
from rnagc.runtime.conversion.schemes import SCHEMES
from rnagc.runtime.loading import built_in_architectures, built_in_models
from rnagc.runtime.parameters.layout import Layout
from rnagc.runtime.structure import partners

EMITTED = 20_000


def with_random_weights(model: rnagc.Model, rng: np.random.Generator) -> rnagc.Model:
    layout = Layout(model.grammar, model.parameters)
    return model.replace(parameters=layout.from_vector(rng.normal(0, 0.3, layout.size)))


def conversions(rng: np.random.Generator) -> None:
    shares = [0.245] * 4 + [0.02]
    sequences = ["".join(rng.choice(list("ACGUN"), n, p=shares)) for n in (40, 120, 300)]
    sequences.append("GGGGGG" + "A" * 77 + "CCCCCC")
    print(f"{'model':32}{'normalisation':15}{'CPU s':>6}{'largest move':>14}")
    for name in built_in_models() | built_in_architectures():
        model = rnagc.load(name)
        if name not in built_in_models():
            model, name = with_random_weights(model, rng), f"{name} (random)"
        start = cpu_time()
        probabilistic = rnagc.convert(model, "probabilistic", mean_length=100)
        seconds = cpu_time() - start
        results = [rnagc.convert(x, scheme) for x in (model, probabilistic) for scheme in SCHEMES]
        move = max(
            abs(model.ensemble(x).pair_probabilities - result.ensemble(x).pair_probabilities).max()
            for x in sequences
            for result in results
        )
        kind = probabilistic.provenance["conversion"]["normalisation"]
        print(f"{name[:31]:32}{kind:15}{seconds:6.2f}{move:14.1e}", flush=True)


def emission() -> None:
    model = rnagc.load("g6")
    start = cpu_time()
    generated = rnagc.distribution(model)
    records = list(generated.emit(EMITTED, seed=0))
    print(f"\n{EMITTED:,} sequences of g6 in {cpu_time() - start:.2f} CPU s")
    lengths = [len(record.sequence) for record in records]
    helices = [helices_of(record.structure or "") for record in records]
    for what, seen, expected in (
        ("length", lengths, generated.expected_length),
        ("helices", helices, generated.expected_helices),
    ):
        error = np.std(seen) / EMITTED**0.5
        print(f"{what}: {np.mean(seen):.2f} +- {error:.2f}, expected {expected:.2f}")
    trained = rnagc.train("g6", records, method="ml").tables()
    move = max(abs(trained[name] - table).max() for name, table in model.tables().items())
    print(f"training on them recovers every probability within {move:.4f}")


def helices_of(structure: str) -> int:
    pairs = partners(structure)
    opening = np.flatnonzero(pairs > np.arange(len(pairs)))
    return int(((opening == 0) | (pairs[opening - 1] != pairs[opening] + 1)).sum())


if __name__ == "__main__":
    conversions(np.random.default_rng(0))
    emission()
