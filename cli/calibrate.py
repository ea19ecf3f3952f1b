"""`rnagc calibrate`."""

from itertools import chain

import click

from rnagc.cli import common
from rnagc.runtime.evidence.likelihood import Likelihood
from rnagc.runtime.evidence.sources import Files, probed
from rnagc.runtime.formats import read


@click.command()
@common.inputs_argument
@click.option(
    "--reactivities",
    type=click.Path(readable=False),
    required=True,
    metavar="PATH",
    help="A folder with a file named after each record, or one file for one RNA.",
)
@click.option("--credit", default="", metavar="TEXT", help="Whose data these are.")
@common.output_option
def command(inputs: tuple[str, ...], reactivities: str, credit: str, output: str | None) -> None:
    """Learn how to weigh a probing reagent's reactivities.

    INPUT holds known structures. The result is a likelihood ratio for each base and reactivity,
    which --shape-method and --dms-method take.

    \b
    Example:
      rnagc calibrate known.dbn --reactivities dms/ -o dms.json
      rnagc fold new.fa --dms new.dat --dms-method dms.json
    """
    records = chain.from_iterable(map(read, inputs))
    Likelihood.fit(probed(records, Files(reactivities)), credit).save(output)
