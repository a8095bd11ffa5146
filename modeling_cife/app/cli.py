"""`cife`: results go to standard output, progress to standard error, and bad input exits with 2."""

import argparse
import sys
from collections.abc import Sequence

from ..errors import InputError
from ..evidence.case import one_line
from . import dictionary, evaluate, explain, plot, prepare

COMMANDS = {
    "explain": (explain, "explain one video"),
    "prepare": (prepare, "perceive a data set's videos for training"),
    "dictionary": (dictionary, "build or expand the object and aspect dictionaries"),
    "evaluate": (evaluate, "score a model, or a file of predictions"),
    "plot": (plot, "draw one of the paper's pictures"),
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="cife", description="Does a news video fit its title, and why?")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (module, summary) in COMMANDS.items():
        module.add_arguments(commands.add_parser(name, help=summary, description=summary))
    arguments = parser.parse_args(argv)
    try:
        return COMMANDS[arguments.command][0].run(arguments)
    except (InputError, OSError) as error:
        print(f"cife: {one_line(str(error))}", file=sys.stderr)
        return 2
