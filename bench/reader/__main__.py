"""Train the LoRA adapter that teaches the entailment model whether an excerpt answers a post.

The examples are model-written and model-labelled. It takes 20 minutes on two cores with bfloat16
instructions.
"""

from pathlib import Path

import click


@click.command(help=__doc__)
@click.argument("target", type=click.Path(dir_okay=False, path_type=Path))
def main(target: Path) -> None:
    from bench.reader.training import train  # PyTorch is not among the project's dependencies

    train(target)


if __name__ == "__main__":
    main()
