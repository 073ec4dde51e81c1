"""Run the benchmarks: ``python -m benchmarks [PART ...] [--data DIR] [--out DIR]``."""

import os
import warnings
from argparse import ArgumentParser
from pathlib import Path
from pkgutil import resolve_name

lazy import pandas as pd

from benchmarks import heldout, peers
from benchmarks.peers.environment import ONE_THREAD
lazy from benchmarks import report

# Maps each part to the `module:function` that takes `data_dir` and yields its result rows.
PARTS = {
    "network": "network:measure_epoch_times",
    "scoring": "scoring:measure_scoring",
    "logistic": "scoring:measure_logistic_scoring",
    "corners": "corners:measure_corner_cases",
    "growth": "scoring:measure_scaling",
    "refit": "scoring:measure_refit_path",
    "enumeration": "proofs:measure_enumeration",
    "proofs": "proofs:measure_proofs",
    "sonar": "proofs:measure_sonar_proofs",
    "wide": "wide:measure_wide_selection",
    "nested": "interfaces:measure_nested_cv",
    "interfaces": "interfaces:measure_first_calls",
    "notebooks": "interfaces:measure_notebooks",
    "command": "command:measure_command",
    "workers": "workers:measure_backends",
    "coverage": "coverage:measure_assess_coverage",
    "validation": "validation:measure_validate_coverage",
}


def main() -> None:
    known_parts = [*PARTS, *peers.PARTS, *peers.QUALITY_PARTS, *heldout.PARTS, "docs"]
    parser = ArgumentParser("python -m benchmarks", description="Measure fsrepro and its peers.")
    parser.add_argument("parts", nargs="*", help=f"{', '.join(known_parts)} (default: all)")
    parser.add_argument("--data", type=Path, metavar="DIR", help="directory of optional data sets")
    parser.add_argument("--out", type=Path, default="out", help="'.' replaces the stored results")
    options = parser.parse_args()
    if unknown_parts := set(options.parts) - set(known_parts):
        parser.error(f"Unknown parts: {', '.join(sorted(unknown_parts))}")
    if options.data is not None and not options.data.is_dir():
        parser.error(f"--data must be an existing directory; got {options.data}.")
    parts = options.parts or [*PARTS, *peers.PARTS, *heldout.PARTS]

    # BLAS reads these variables when NumPy is first imported, hence the lazy imports above.
    os.environ.update(ONE_THREAD)
    warnings.simplefilter("ignore")

    results_directory = options.out / report.RESULTS_DIR
    results_directory.mkdir(parents=True, exist_ok=True)
    for part in filter(PARTS.__contains__, parts):
        rows = pd.DataFrame(resolve_name(f"benchmarks.{PARTS[part]}")(options.data))
        if len(rows):
            rows.to_csv(results_directory / f"{part}.csv", index=False, float_format="%.6g")
            print(f"## {part}\n\n{report.format_table(rows)}\n", flush=True)
    if peer_parts := set(parts) - {*PARTS, *heldout.PARTS, "docs"}:
        peers.run_parts(peer_parts, options.data, options.out)
        for name, table in report.format_peer_tables(options.out).items():
            print(f"## {name}\n\n{table}\n")
    for part in filter(parts.__contains__, heldout.PARTS):
        heldout.run_part(part, options.data, options.out)
    if options.out.resolve() == report.ROOT:
        for path, text in report.render_pages().items():
            path.write_text(text, encoding="utf-8")
    print(f"The rows are in {results_directory}.")


if __name__ == "__main__":
    main()
