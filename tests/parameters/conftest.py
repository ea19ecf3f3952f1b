import numpy as np
import pytest

from rnagc.dsl.reader import parse
from rnagc.runtime.parameters.layout import Layout
from rnagc.runtime.parameters.named import with_values
from rnagc.runtime.parameters.values import zero_parameters

EVERY_TIE = """# One of every kind of tie
architecture ties

table base[a]
table pair[a b]
table stack[a b | c d]  @tie stack[d c | b a]
table terminal[| a b]   @same AU UA GU UG  @fix CG GC = 0
table dangle[| a c d]   @fix $** = 0
table inner[a b | c d]  @fix AA** = never
table cold[a]           @frozen
table bonus
table left[a | c d]     = inner[a _ | c d]
table half[a]           = pair[a _]
table first[a b | c d]  = bayes(inner[d c | b a] + pair[a b])
table mixed[a b | c d]  = inner[a b | c d] - 0.5 * base[a] + pair[G C] + hairpin[12] + bonus
table triloop[a u b | c d] sparse {GAAGC} = inner[a b | c d] + base[u] + hairpin[3]

length hairpin 3..8 tail log
length bulge 1..5 cumulative tail flat  @same 4..5  @fix 1 = 0
length gap 1..3 tail linear
length joint 1..4, 1..4  @symmetric
length both[m, n] 1..4, 1..4 = gap[m + n] + bulge[abs(m - n)] + joint[m, n]

S -> a S : base[a] cold[a] | Helix S | empty
g Helix h -> (e P f) : pair[e f] half[e] terminal[| e f] dangle[| g e f]
(c P d) -> (e P f) : stack[e f | c d]
    | a u b : triloop[a u b | c d]
    | a x{2..} b : mixed[a b | c d] hairpin[len(x) + 2]
    | a x{0..} (e P f) : left[a | c d] bulge[len(x) + 1] @bulge
    | (e P f) x{1..} : bulge[len(x)] @bulge
    | x{1..3} g (e P f) h y{1..3} : first[e f | g h] both[len(x) + 1, len(y)]
"""


@pytest.fixture(scope="session", params=["canonical", "any"])
def tied(request):
    return parse(EVERY_TIE, pairs=request.param)


@pytest.fixture(scope="session")
def ties():
    return parse(EVERY_TIE)


@pytest.fixture(scope="session")
def drawn():
    """Random parameters for the grammar of every tie, which list one more triloop than it does."""

    def draw(grammar, seed=0, **fields):
        like = with_values(grammar, zero_parameters(grammar), {"triloop": {"CCC|AU": 0}})
        layout = Layout(grammar, like._replace(**fields))
        return layout.from_vector(np.random.default_rng(seed).normal(size=layout.size))

    return draw
