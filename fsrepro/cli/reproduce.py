"""`fsrepro reproduce`: run the notebooks and regenerate their figures and tables."""

import argparse
import signal
from pathlib import Path

lazy from fsrepro.papers.study.runner import reproduce_notebooks


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    """Register the `reproduce` subcommand."""
    parser = subparsers.add_parser(
        "reproduce",
        help="run the notebooks and regenerate every figure and table",
        description="Run the notebooks into DIR/notebooks, DIR/figures and DIR/results. "
        "An interrupted run resumes when you repeat the command.",
    )
    add = parser.add_argument
    add("notebooks", nargs="*", metavar="NOTEBOOK", help="a name, number or path (default: all)")
    add("--quick", action="store_true", help="the same settings and artifacts, with fewer seeds")
    add("--strict", action="store_true", help="fail if a data set cannot be had")
    add(
        "--out", type=Path, default=Path("out"), metavar="DIR", help="where to write (default: out)"
    )
    add(
        "-p",
        "--parameter",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help='set a notebook parameter, as in -p seeds 5 or -p ant_counts "[3, 5]"',
    )
    add("--jobs", type=int, default=-1, metavar="N", help="worker processes (default: every core)")
    add("--scheduler", metavar="ADDRESS", help="run the experiments on this Dask cluster")
    parser.set_defaults(run_command=run_command)


def run_command(args: argparse.Namespace) -> None:
    """Run the notebooks that `args` names."""
    # SIGTERM from a batch scheduler stops the kernel and its workers, as SIGINT does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    reproduce_notebooks(
        args.notebooks,
        args.out,
        parameters=dict(args.parameter),
        quick=args.quick,
        strict=args.strict,
        jobs=args.jobs,
        scheduler=args.scheduler,
    )
