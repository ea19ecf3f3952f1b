"""A program as the text of its C file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from math import prod

import jinja2

from rnagc.codegen import cells
from rnagc.codegen.catalogue import span_measures
from rnagc.codegen.layout import Site
from rnagc.codegen.operands import Loops
from rnagc.codegen.paths import TEMPLATES
from rnagc.codegen.program import Program
from rnagc.codegen.recurrence import Gap, Measure, Term
from rnagc.codegen.schedule import Step
from rnagc.codegen.steps import StepWriter, split_spec
from rnagc.codegen.storage import ring_depth, row_distance
from rnagc.codegen.syntax import Lines, block, braces
from rnagc.dsl.grammar import BASES, CANONICAL_PAIRS


@cache
def environment() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["code"] = "\n  ".join
    return templates


def render(program: Program) -> str:
    steps = [_step(program, step) for step in program.schedule.steps]
    scratch = map(int, re.findall(r"c->scratch\[(\d+)\]", str(steps)))
    letters, any_pair = BASES + "N", program.grammar.pairs == "any"
    can_pair = ([int(any_pair or a + b in CANONICAL_PAIRS) for b in letters] for a in letters)
    return (
        environment()
        .get_template("kernel.c.j2")
        .render(
            name=_as_comment(program.grammar.name),
            constants=_constants(program) | {"SCRATCH_COUNT": max(scratch, default=-1) + 1},
            nodes=[_node(program, node) for node in range(len(program.storage))],
            specs=[
                ("SiteSpec", "SITES", list(_sites(program))),
                ("TrackSpec", "TRACKS", list(_tracks(program))),
                ("BandSpec", "BANDS", list(_bands(program))),
                ("SplitSpec", "SPLITS", list(_splits(program))),
            ],
            can_pair=braces(*(braces(*row) for row in can_pair)),
            steps=steps,
            tabulate_lengths=_tabulate_spans(program) + _band_lengths(program, counting=False),
            count_band_lengths=_band_lengths(program, counting=True),
        )
    )


def _as_comment(text: str) -> str:
    return re.sub(r"[^\w .,@<>]", "_", text, flags=re.ASCII)


def _terms(program: Program) -> list[Term]:
    return [term for node in program.schedule.nodes for term in node.terms]


def _pair_spans(program: Program) -> Iterator[int]:
    """The fewest residues that each pair of the grammar covers."""
    for term in _terms(program):
        for left, right in (pairing.spots for pairing in term.pairings):
            parts = term.parts[left.anchor : right.anchor]
            yield right.offset - left.offset + 1 + sum(map(program.schedule.shortest_part, parts))


def _constants(program: Program) -> dict[str, int]:
    catalogue, terms = program.catalogue, _terms(program)
    spots = (spot for term in terms for factor in term.factors for spot in factor.spots)
    farthest = max((abs(spot.offset) for spot in spots), default=0)
    widest = max(sum(term.widths) for term in terms)
    underrun = max(storage.underrun for storage in program.storage)
    gaps = (part.most for term in terms for part in term.parts if isinstance(part, Gap))
    openings = [row_distance(t, pairing.spots[0]) for t in terms for pairing in t.pairings]
    return {
        "NODE_COUNT": len(program.storage),
        "SITE_COUNT": len(catalogue.sites),
        "TRACK_COUNT": len(catalogue.tracks),
        "BAND_COUNT": len(program.bands),
        "SPAN_COUNT": len(catalogue.spans),
        "GRID_ENTRIES": sum(map(prod, catalogue.grids.values())),
        "MOST_SIDES": max([1, *(len(site.sides) for site in catalogue.sites)]),
        "MOST_PARTS": max(1, *(len(term.refs) for term in terms)),
        "MOST_PAIRS": max(1, *(len(term.pairings) for term in terms)),
        "SPLIT_COUNT": len(program.splits),
        "LONGEST_GAP": max(gaps, default=0),
        "SHORTEST_PAIR": min(_pair_spans(program), default=0),
        "PAIR_DEPTH": ring_depth(openings),
        "LOCAL_FLOW": int(program.has_local_flow),
        "SPAN_HELICES": max(1, program.band.helices),
        "SPAN_MARGIN": program.band.residues,
        # Half of it bounds where a side of a site stands, and half how far its residues reach.
        "REACH": max(4 * farthest + 2 * widest + 2, underrun),
    }


def _node(program: Program, index: int) -> dict[str, object]:
    node, storage = program.schedule.nodes[index], program.storage[index]
    flags = {
        "KEEP_TRACE": storage.traced and not storage.chain,
        "KEEP_CHAINS": storage.chain,
        "CHECKPOINTED": storage.chain and storage.chain.widths[0],
        "KEEP_PAIRS": storage.differentiated,
        "KEEP_SAMPLES": program.schedule.shapes[index] != "sum",
        "KEEP_COUNTS": True,
        "EXTERIOR": node.exterior,
        "FIRST_ROW": node.first_row,
        "LAST_COLUMN": node.last_column,
        "HAS_PAIRS": storage.has_pairs,
    }
    pad = f"{storage.underrun} + {'TILE_CELLS' if storage.tiled else 'LANES'}"
    spec = braces(storage.depth, storage.least, pad, " | ".join(f for f in flags if flags[f]))
    return {
        "name": program.name(index),
        "spec": spec,
        "loops": program.schedule.shapes[index] != "sum",
        "value": cells.value(program, index),
        "options": cells.options(program, index),
    }


def _step(program: Program, step: Step) -> dict[str, object]:
    nodes, writer = program.schedule.nodes, StepWriter(program, step)
    rules = [
        f"{program.name(k)} = " + " | ".join(Loops(program, k, t).comment for t in nodes[k].terms)
        for k in step.nodes
    ]
    first = step.nodes[0]
    pinned = nodes[first].first_row or nodes[first].last_column
    needs = {"i == 0": nodes[first].first_row, "is_last_window(c)": pinned}
    return {
        "name": program.name(first),
        "comment": "/* " + "\n * ".join(rules) + " */",
        "when_forward": _when(needs),
        "when_backward": _when(needs | {"c->counting": not program.storage[first].has_pairs}),
        "forward": writer.forward(),
        "backward": writer.backward(),
    }


def _when(conditions: dict[str, bool]) -> str:
    needed = " && ".join(condition for condition, applies in conditions.items() if applies)
    return needed and f"if ({needed}) "


def _sites(program: Program) -> Iterator[tuple[str, str]]:
    sites = program.catalogue.sites
    for site, offset in zip(sites, accumulate((s.size for s in sites), initial=0), strict=False):
        places = site.places
        residues = [
            braces(*place, site.shape[axis], prod(site.shape[axis + 1 :]))
            for axis, place in enumerate(places)
        ]
        last_size = prod(site.shape[-len(site.sides[-1]) :]) if places else 1
        fields = (offset, len(site.sides), len(places), last_size, site.size // last_size)
        across = [(a, b) for a, b in site.pairs if places[a][0] < places[b][0] == places[-1][0]]
        pairs = [braces(*places[a], places[b][1]) for a, b in across[:2]]
        lists = (braces(*items or [braces(0)]) for items in (residues, pairs))
        yield braces(*fields, len(pairs), *lists), _site_comment(site)


def _site_comment(site: Site) -> str:
    return _as_comment(", ".join(table for table, _ in (*site.summands, *site.constants)))


def _tracks(program: Program) -> Iterator[tuple[str, str]]:
    catalogue = program.catalogue
    for track, longest in catalogue.tracks.items():
        site = catalogue.sites.index(catalogue.track_site(track)) if track else -1
        yield braces(longest, site), _as_comment(", ".join(track) or "not scored")


def _band(program: Program, node: int) -> tuple[Loops, list[tuple[str, Gap]]]:
    """The band's loops, and the variable and gap of each side; a missing gap has length 0."""
    loops = Loops(program, node, program.schedule.nodes[node].terms[0])
    gaps = {k: part for k, part in enumerate(loops.term.parts) if isinstance(part, Gap)}
    none = Gap(next(iter(gaps.values())).track, 0, 0)
    sides = (loops.last - 1, loops.last + 1)
    return loops, [(f"n{k}", gaps[k]) if k in gaps else ("none", none) for k in sides]


def _bands(program: Program) -> Iterator[tuple[str, str]]:
    tracks = list(program.catalogue.tracks)
    for node in program.bands:
        loops, sides = _band(program, node)
        gaps = (braces(tracks.index(gap.track), gap.least, gap.most) for _, gap in sides)
        child = program.name(loops.term.refs[loops.last])
        yield braces(program.name(node), child, *gaps), loops.comment


def _splits(program: Program) -> Iterator[tuple[str, str]]:
    for node in program.splits:
        loops = Loops(program, node, program.schedule.nodes[node].terms[0])
        yield split_spec(loops), loops.comment


def _band_lengths(program: Program, counting: bool) -> Lines:
    """Set each band's weights from its length tables, or count those tables from its flows."""
    lines = []
    for index, node in enumerate(program.bands):
        loops, sides = _band(program, node)
        measures = [factor for factor in loops.term.factors if isinstance(factor, Measure)]
        weight, counts = loops.measure(measures, loops.lengths)
        lengths = ", ".join(name for name, _ in sides)
        if not counting:
            body = [
                f"c->bands[{index}].weights[band_entry(&BANDS[{index}], {lengths})] = {weight};"
            ]
        elif counts:
            body = [f"const double times = band_count(c, {index}, {lengths});", *counts]
        else:
            continue
        for n, gap in sides:
            body = block(f"for (int {n} = {gap.least}; {n} <= {gap.most}; {n}++)", body)
        lines += body if counting else [*body, f"finish_band(c, {index});"]
    return lines


def _tabulate_spans(program: Program) -> Lines:
    owners = {span_measures(term): term for term in _terms(program)}
    lines = []
    for index, measures in enumerate(program.catalogue.spans):
        loops = Loops(program, 0, owners[measures])
        weight, _ = loops.measure(measures, {str(loops.last): "length"})
        body = [f"c->spans[{index}][length] = {weight};"]
        lines += block("for (int length = 0; length <= c->n; length++)", body)
    return lines
