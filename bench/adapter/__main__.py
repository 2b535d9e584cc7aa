"""Train the LoRA adapter that teaches the default model to answer from its excerpts.

The examples are model-written and model-labelled. It takes about an hour on two cores with
bfloat16 instructions, and 12 GB of memory.
"""

from pathlib import Path

import click


@click.command(help=__doc__)
@click.argument("target", type=click.Path(dir_okay=False, path_type=Path))
def main(target: Path) -> None:
    from bench.adapter.training import train  # PyTorch is not among the project's dependencies

    train(target)


if __name__ == "__main__":
    main()
