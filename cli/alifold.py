"""`rnagc alifold`."""

from typing import TextIO

import click

from rnagc.cli import common
from rnagc.cli.batch import Batch
from rnagc.runtime.consensus.columns import fault
from rnagc.runtime.consensus.estimator import Consensus
from rnagc.runtime.consensus.evaluation import work
from rnagc.runtime.consensus.methods import DEFAULT_METHOD, METHODS, find_method
from rnagc.runtime.consensus.substitution import read_values
from rnagc.runtime.distribution import Gamma
from rnagc.runtime.formats import Alignment, read_alignments, write_alignment
from rnagc.runtime.formats.streams import open_input
from rnagc.runtime.loading import Constants

_FILE = click.Path(readable=False)
_OWN_MODELS = (None, DEFAULT_METHOD, "pfold", "pfold-centroid")
"""In these, a changed Turner 2004 would make another method."""


@click.command()
@click.option("--method", type=click.Choice(METHODS), help=f"[default: {DEFAULT_METHOD}]")
@click.option(
    "-m",
    "--model",
    metavar="MODEL",
    shell_complete=common.complete_model,
    help="In place of a named method's model. Alone, it implies --method centroidalifold.",
)
@common.temperature_option
@common.constants_option
@common.decoder_option
@common.gamma_option
@click.option("--tree", type=_FILE, metavar="FILE", help="Newick.  [default: estimated]")
@click.option("--values", type=_FILE, metavar="FILE", help="Written by rnagc alitrain.")
@common.format_option
@common.batch_options
def command(
    method: str | None,
    model: str | None,
    temperature: float | None,
    constants: Constants,
    decoder: str | None,
    gamma: Gamma | None,
    tree: str | None,
    values: str | None,
    format: str,
    batch: Batch,
) -> None:
    """Predict the consensus structure of each alignment.

    INPUT is a Stockholm, Clustal, aligned FASTA or MAF file, a folder of them, or - for standard
    input. --format stockholm gives the alignment with SS_cons, the confidence of each pair and the
    structure of each row; other formats give the consensus sequence. A method brings its own
    decoder and gamma.

    \b
    Examples:
      rnagc alifold family.sto
      rnagc alifold family.aln --format stockholm -o folded.sto
      rnagc alifold blocks.maf --method rnaalifold --format jsonl
      rnagc alifold family.fa --method pfold --tree family.nwk
    """
    if (temperature is not None or constants) and not model and method in _OWN_MODELS:
        raise click.UsageError("--temperature and --set need -m, or a --method that has energies.")
    chosen = find_method(method, common.load_if_named(model, temperature, constants))
    trained, newick = read_values(values) if values else None, None
    if tree:
        with open_input(tree) as stream:
            newick = stream.read()

    def write(stream: TextIO, alignment: Alignment) -> None:
        consensus = Consensus(alignment, chosen, tree=newick, values=trained)
        structure, score = consensus.decode(decoder, gamma)
        confidences = consensus.pair_probabilities if format == "stockholm" else None
        write_alignment(stream, format, alignment, structure, score, consensus.unit, confidences)

    batch.stream(write, lambda skip: batch.read(read_alignments, skip), fault, work, "alignments")
