"""Which test sequences a model was trained on, from a few bytes for each training sequence."""

import base64
import hashlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from rnagc.dsl.errors import Error
from rnagc.runtime.sequence import encode

# Model files keep this text, so a change of method needs a new prefix.
_PREFIX = "blake2b-32:"


def fingerprint(sequences: Iterable[str]) -> str:
    """Text for a model's provenance: a 32-bit hash of each distinct sequence.

    Order, case and T for U make no difference. Among 10,000 training sequences, an unseen one
    matches by chance once in 430,000.
    """
    return _text(_hashes(sequences))


def joined(fingerprints: Iterable[str]) -> str:
    """The fingerprint of all the sequences of several."""
    return _text(np.concatenate([_known(one) for one in fingerprints]))


def overlap(training: str, sequences: Iterable[str]) -> NDArray[np.bool_]:
    """Which of the sequences are in the fingerprint. Only identical sequences count."""
    return np.isin(_hashes(sequences), _known(training))


def _text(hashes: NDArray[np.uint32]) -> str:
    return _PREFIX + base64.b64encode(np.unique(hashes).tobytes()).decode()


def _known(training: str) -> NDArray[np.uint32]:
    try:
        if not training.startswith(_PREFIX):
            raise ValueError(training)
        return np.frombuffer(base64.b64decode(training[len(_PREFIX) :], validate=True), "<u4")
    except ValueError:
        raise Error("the fingerprint of the training sequences is damaged or too new") from None


def _hashes(sequences: Iterable[str]) -> NDArray[np.uint32]:
    digests = (hashlib.blake2b(encode(s).tobytes(), digest_size=4).digest() for s in sequences)
    return np.frombuffer(b"".join(digests), "<u4")
