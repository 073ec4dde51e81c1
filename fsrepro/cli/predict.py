"""`fsrepro predict`: apply a saved model to new rows."""

import argparse
import io
import sys
from functools import partial
from pathlib import Path

from fsrepro import reporting, workflow
from fsrepro._utils.diagnostics import format_flag
from fsrepro.cli.options import COLUMN_LIST, add_input_arguments, add_read_options
from fsrepro.reporting.outputs import PREDICTIONS, check_outputs, list_outputs, write_outputs


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    """Register the `predict` subcommand."""
    parser = subparsers.add_parser(
        "predict",
        help="apply a saved model to new rows",
        usage="%(prog)s MODEL.json TABLE [--out FILE.csv] [options]",
        description="Predict each row of a table, keeping the rows' order and IDs.",
    )
    parser.set_defaults(run_command=run_command)
    add_input_arguments(parser)
    add = parser.add_argument
    add("--out", type=Path, metavar="FILE.csv", help="default: print the predictions")
    add(
        "--id", **COLUMN_LIST, help="copy these to the output too, besides those that look like IDs"
    )
    add_read_options(add)


def run_command(args: argparse.Namespace) -> None:
    """Predict the rows of `args.table`, and write the CSV to `args.out` or standard output."""
    inputs = {"the table": args.table, "the model": args.model}
    check_outputs(inputs, list_outputs((PREDICTIONS, args.out), check_contents=False))
    read_options = {key: vars(args)[key] for key in ("missing", "sheet", "decimal", "encoding")}
    result = workflow.predict_file(args.model, args.table, ids=args.id, **read_options)
    summary = reporting.format_prediction(result, format_flag)
    if args.out is not None:
        write_outputs(summary, (args.out, partial(reporting.write_prediction_csv, result)))
        return
    print(summary, file=sys.stderr)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # the console's encoding may not cover every ID
    sys.stdout.write(reporting.format_prediction_csv(result))
