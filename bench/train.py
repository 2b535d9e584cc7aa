"""Train an adapter, and write it to TARGET.

`reader` teaches the entailment model what a post wants, and whether a text answers it. `adapter`
teaches the default model to answer from its excerpts, and takes 12 GB of memory. Each takes about
an hour on two cores with bfloat16 instructions. The examples are model-written and model-labelled.
"""

from importlib import import_module
from pathlib import Path

import click


@click.command(help=__doc__)
@click.argument("which", type=click.Choice(["reader", "adapter"]))
@click.argument("target", type=click.Path(dir_okay=False, path_type=Path))
def main(which: str, target: Path) -> None:
    import_module(f"bench.{which}.training").train(target)  # PyTorch is not a dependency of ours


if __name__ == "__main__":
    main()
