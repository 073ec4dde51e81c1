"""The `fsrepro` command: argument parsing and exit codes.

Subcommands import the library lazily, so that `--help` is fast.
"""

import argparse
import atexit
import gc
import io
import sys
from collections.abc import Sequence

from fsrepro._utils.diagnostics import DiagnosticError, format_flag
from fsrepro.cli import predict, reproduce, select, validate


def build_parser() -> argparse.ArgumentParser:
    """Build the parser. Each subcommand sets `run_command` to its handler."""
    parser = argparse.ArgumentParser(
        prog="fsrepro", description="Wrapper feature selection, and two papers on it reproduced."
    )
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (reproduce, select, predict, validate):
        command.add_parser(subparsers)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with the arguments `argv`, and return its exit status."""
    args = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The console's encoding may lack some characters of a column name.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Imports allocate many objects and little garbage, and a collection at exit is unnecessary.
    # On a small table the garbage collector would otherwise take a quarter of the run time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        args.run_command(args)
    except (ValueError, OSError) as error:
        message = str(error)
        if isinstance(error, DiagnosticError):
            message = error.diagnostic.render(format_flag)
        print("fsrepro: error:", *message.split(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("fsrepro: interrupted", file=sys.stderr)
        return 130
    return 0
