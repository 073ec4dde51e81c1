"""`fsrepro select`: from a table to a subset of its columns and a held-out estimate."""

import argparse
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from fsrepro import reporting, workflow
from fsrepro._utils.diagnostics import format_flag
from fsrepro._utils.files import MODEL_FILE
from fsrepro.cli.options import (
    COLUMN_LIST,
    add_output_options,
    add_read_options,
    add_row_options,
    build_number_parser,
    parse_probability,
)
from fsrepro.reporting.outputs import (
    PREDICTIONS,
    REPORT,
    check_outputs,
    list_checkpoint_outputs,
    list_outputs,
    write_outputs,
)
from fsrepro.workflow.config import (
    ADDITIVE,
    CHOICE_RULES,
    DEFAULT_FOLDS,
    DEFAULT_FORWARD_FOLDS,
    DEFAULT_MAX_FEATURES,
    MODELS,
    SELECTOR_CLASS_NAMES,
    TASKS,
    SelectionConfig,
)
lazy from fsrepro.reporting.estimates import format_json
lazy from fsrepro.reporting.selection import format_interruption


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    """Register the `select` subcommand."""
    parser = subparsers.add_parser(
        "select",
        help="choose columns of your own table, and estimate how they do on new rows",
        usage="%(prog)s TABLE --target COLUMN [options]",
        description="Choose a small subset of a table's columns, and estimate by nested "
        "cross-validation how well it predicts new rows.",
    )
    parser.set_defaults(run_command=run_command)
    parse_count, parse_cost = build_number_parser(1, int), build_number_parser(0, float)
    parser.add_argument("table", type=Path, metavar="TABLE", help="a CSV, xlsx or other data file")
    parser.add_argument("--target", required=True, metavar="COLUMN", help="the column to predict")

    section = parser.add_argument_group("the table")
    add_row_options(section)
    add = section.add_mutually_exclusive_group().add_argument
    add("--time", metavar="COLUMN", help="run the folds forward in time, by this date or number")
    add("--time-by-line", action="store_true", help="likewise, by the order of the lines")
    add("--no-time", action="store_true", help="shuffle the rows even if they drift")
    add = section.add_argument
    add("--no-follow-up", action="store_true", help="no column is the follow-up time of an event")
    add("--drop", **COLUMN_LIST, help="leave these out")
    add("--categorical", **COLUMN_LIST, help="read these as categories")
    add("--positive", metavar="CLASS", help="the class to detect (default: by its name or code)")
    add("--task", choices=TASKS, help="default: from the target")
    add_read_options(add)

    add = parser.add_argument_group("the subset").add_argument
    add("--keep", **COLUMN_LIST, help="always include these")
    add("--together", **COLUMN_LIST | {"action": "append"}, help="take all of these or none")
    add = partial(add, metavar="N")
    add("--min-features", type=parse_count, default=1, help="default: 1")
    add("--max-features", type=parse_count, help=f"default: {DEFAULT_MAX_FEATURES}")
    add("--costs", type=Path, metavar="FILE", help="a table of column names and prices")
    add("--costs-sheet", metavar="NAME", help="the sheet of that file with the prices")
    add(
        "--default-cost", type=parse_cost, metavar="PRICE", help="for columns that it does not list"
    )
    add("--max-cost", type=parse_cost, metavar="PRICE", help="the most that the subset may cost")
    add(
        "--choose",
        choices=CHOICE_RULES,
        default="one_se",
        metavar=None,
        help="the smallest subset that does about as well as the best (default), or the best",
    )

    add = parser.add_argument_group("the model").add_argument
    add("--model", choices=MODELS, help=f"default: {ADDITIVE}, a curve for each chosen column")
    add("--no-curves", action="store_true", help="give that model straight lines and odds ratios")
    add(
        "--threshold",
        type=parse_probability,
        metavar="P",
        help="flag risks above (default: prevalence)",
    )
    add(
        "--search",
        choices=SELECTOR_CLASS_NAMES,
        help="search subsets around another model (default: ridge)",
    )
    add("--metric", metavar="NAME", help="a scikit-learn scorer (default: roc_auc or r2)")
    add("--no-yardsticks", action="store_true", help="skip the lasso and the boosted trees")
    add(
        "--folds",
        type=build_number_parser(2, int),
        metavar="N",
        help=f"outer folds (default: up to {DEFAULT_FOLDS}, or {DEFAULT_FORWARD_FOLDS} in time)",
    )
    add("--max-evaluations", type=parse_count, metavar="N", help="subsets to score in each search")
    add(
        "--max-time",
        type=build_number_parser(0.01, float),
        metavar="SECONDS",
        help="for each search",
    )
    add("--checkpoint", type=Path, metavar="FILE", help="save progress here, and resume from it")
    add("--seed", type=build_number_parser(0, int), default=0, metavar="N", help="default: 0")
    add("--jobs", type=int, metavar="N", help="worker processes (default: as many as pay)")
    add("--scheduler", metavar="ADDRESS", help="run the outer folds on this Dask cluster")

    add = parser.add_argument_group("the output").add_argument
    add_output_options(add)
    add("--save", type=Path, metavar="MODEL.json", help="write the model, for predict and validate")


def build_config(args: argparse.Namespace) -> SelectionConfig:
    """Convert the parsed arguments to a configuration."""
    options: dict[str, Any] = vars(args) | {
        "groups": args.groups or not args.no_groups,
        "time": args.time or not args.no_time,
        "follow_up": not args.no_follow_up,
        "curves": not args.no_curves,
        "yardsticks": not args.no_yardsticks,
        "verbose": True,
    }
    return SelectionConfig(**{field.name: options[field.name] for field in fields(SelectionConfig)})


def run_command(args: argparse.Namespace) -> None:
    """Run the selection that `args` describes, and write the requested outputs."""
    config = build_config(args)
    if args.save is not None:
        config.require_additive_model("save", args.save)
    outputs = [
        *list_outputs(
            (REPORT, args.report), (MODEL_FILE, args.save), (PREDICTIONS, args.predictions)
        ),
        *list_checkpoint_outputs(args.checkpoint, args.folds),
    ]
    check_outputs({"the table": args.table, "the price list": args.costs}, outputs)
    try:
        result = workflow.run_selection(config)
    except workflow.SelectionInterrupted as interrupt:
        print(format_interruption(interrupt, args.json))
        raise
    write_outputs(
        format_json(reporting.summarize_selection(result, format_flag))
        if args.json
        else reporting.format_selection(result, format_flag),
        (args.save, partial(reporting.write_model, result)),
        (args.predictions, partial(reporting.write_selection_csv, result)),
        # A lambda defers the import of matplotlib until a report is written.
        (args.report, lambda path: reporting.write_selection_report(result, path, format_flag)),
    )
