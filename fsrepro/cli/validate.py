"""`fsrepro validate`: score a saved model on an external file."""

import argparse
from functools import partial

from fsrepro import reporting, workflow
from fsrepro._utils.diagnostics import format_flag
from fsrepro.cli.options import (
    add_input_arguments,
    add_output_options,
    add_read_options,
    add_row_options,
)
from fsrepro.reporting.outputs import (
    PREDICTIONS,
    REPORT,
    check_outputs,
    list_outputs,
    write_outputs,
)
lazy from fsrepro.reporting.estimates import format_json


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    """Register the `validate` subcommand."""
    parser = subparsers.add_parser(
        "validate",
        help="score a saved model on another population",
        usage="%(prog)s MODEL.json TABLE [options]",
        description="Score a saved model on rows that played no part in making it, and show how "
        "they differ from the training rows.",
    )
    parser.set_defaults(run_command=run_command)
    add_input_arguments(parser)
    section = parser.add_argument_group("the table")
    section.add_argument("--target", metavar="COLUMN", help="default: named as in training")
    add_row_options(section)
    add_read_options(section.add_argument)
    add_output_options(parser.add_argument_group("the output").add_argument)


def run_command(args: argparse.Namespace) -> None:
    """Validate `args.model` on `args.table`, and write the requested outputs."""
    outputs = list_outputs((REPORT, args.report), (PREDICTIONS, args.predictions))
    check_outputs({"the table": args.table, "the model": args.model}, outputs)
    result = workflow.validate_file(
        args.model,
        args.table,
        target=args.target,
        groups=args.groups or not args.no_groups,
        group_alike=args.group_alike,
        drop_unlabelled=args.drop_unlabelled,
        missing=args.missing,
        sheet=args.sheet,
        decimal=args.decimal,
        encoding=args.encoding,
    )
    write_outputs(
        format_json(reporting.summarize_validation(result, format_flag))
        if args.json
        else reporting.format_validation(result, format_flag),
        (args.predictions, partial(reporting.write_validation_csv, result)),
        # A lambda defers the import of matplotlib until a report is written.
        (args.report, lambda path: reporting.write_validation_report(result, path)),
    )
