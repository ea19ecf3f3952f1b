import itertools
import pickle
import random

import numpy as np
import pytest
import RNA

from rnagc.dsl.errors import Error
from rnagc.runtime.sequence import SequenceError, encode
from rnagc.runtime.structure import (
    StructureError,
    dot_bracket,
    from_wuss,
    nested,
    partners,
    to_wuss,
)


def random_pairs(rng, length, pairs):
    table = np.full(length, -1, np.int32)
    ends = rng.sample(range(length), 2 * pairs)
    table[ends[::2]], table[ends[1::2]] = ends[1::2], ends[::2]
    return table


def pair_set(table):
    return {(i, j) for i, j in enumerate(table.tolist()) if i < j}


def is_nested(pairs):
    return not any(i < k < j < m for (i, j), (k, m) in itertools.permutations(pairs, 2))


def test_encode_ignores_case_and_reads_t_as_u():
    assert encode("ACGUTacgutNRyx").tolist() == [0, 1, 2, 3, 3, 0, 1, 2, 3, 3, 4, 4, 4, 4]


@pytest.mark.parametrize(
    ("text", "message"),
    [("AC3G", "'3' at position 3"), ("A&C", "two strands"), ("ACGé", "'é' at position 4")],
)
def test_encode_names_the_letter(text, message):
    with pytest.raises(SequenceError, match=message) as caught:
        encode(text)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_partners_agree_with_viennarna():
    rng = random.Random(0)
    for _ in range(30):
        structure = RNA.fold("".join(rng.choices("ACGU", k=rng.randint(1, 70))))[0]
        assert (partners(structure) + 1).tolist() == list(RNA.ptable(structure))[1:]
        assert dot_bracket(partners(structure)) == structure


@pytest.mark.parametrize(
    ("text", "position"), [("(.))", 3), ("()((.)", 2), ("(.]).", 2), ("..a", 2), ("(?)", 1)]
)
def test_a_malformed_structure_names_the_position(text, position):
    with pytest.raises(StructureError, match=f"position {position + 1} "):
        partners(text)


def test_nested_keeps_a_largest_set_and_text_keeps_every_pair():
    rng = random.Random(1)
    for _ in range(300):
        length = rng.randint(1, 18)
        table = random_pairs(rng, length, rng.randint(0, min(8, length // 2)))
        pairs, kept = pair_set(table), pair_set(nested(table))
        assert kept <= pairs and is_nested(kept)
        assert not any(map(is_nested, itertools.combinations(pairs, len(kept) + 1)))
        text = dot_bracket(table)
        assert pair_set(partners(text)) == pair_set(partners(from_wuss(to_wuss(text)))) == pairs
        assert pair_set(nested(text)) == pair_set(nested(to_wuss(text))) == kept


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(.AAA).aaa", "(....)...."),
        ("(.[[[).]]]", "(....)...."),
        ("(..).A..a.", "(..)......"),
        ("(..).<<.>>", "(..).((.))"),
    ],
)
def test_text_says_which_pairs_are_the_pseudoknots(text, expected):
    assert dot_bracket(nested(text)) == expected


def test_wuss_brackets_are_nested_unless_they_cross():
    assert from_wuss(":{[(<_A>-),]}~a") == ".((((.A).).)).a"
    assert from_wuss("<<_[[>>,]]") == "<<.[[>>.]]"


def test_too_many_crossing_pairs_are_refused():
    with pytest.raises(StructureError, match="kinds of bracket"):
        dot_bracket(np.roll(np.arange(80, dtype=np.int32), 40))
    with pytest.raises(StructureError, match="helices"):
        nested(np.roll(np.arange(12000, dtype=np.int32), 6000))


def test_a_sequence_that_is_no_str_is_refused():
    with pytest.raises(Error, match="must be a str, not bytes"):
        encode(b"ACGU")
