"""Train an adapter, and write it to TARGET.

`reader` teaches the entailment model whether a text answers a post, and `labeller` what a post
wants. `adapter` teaches the default model to answer from its excerpts, and takes 12 GB of memory.
Each takes up to an hour on two cores with bfloat16 instructions. The examples are model-written
and model-labelled.
"""

from pathlib import Path

import click


@click.command(help=__doc__)
@click.argument("which", type=click.Choice(["reader", "labeller", "adapter"]))
@click.argument("target", type=click.Path(dir_okay=False, path_type=Path))
def main(which: str, target: Path) -> None:
    if which == "adapter":  # imported late, as PyTorch is not a dependency of ours
        from bench.adapter.training import train

        train(target)
    else:
        from bench.reader import training

        training.train(training.EXAMPLES[which], target)


if __name__ == "__main__":
    main()
