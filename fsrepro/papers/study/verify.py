"""Check the stored runs against the present code: `python -m fsrepro.papers.study.verify`."""

import argparse
import sys
from collections.abc import Sequence
from pkgutil import resolve_name

from fsrepro.papers.study.experiments import Row
from fsrepro.papers.study.session import Study
from fsrepro.papers.study.store import ResultStore, get_project_root
from fsrepro.papers.study.stored_runs import StoredRuns


def verify_experiment(stored: StoredRuns, record: bool) -> tuple[set[str], Row]:
    """Return the origins whose runs are outdated, and the experiment's entry for checks.json."""
    name, outdated = stored.experiment.name, set()
    records = {
        code: entry for code, entry in stored.records.items() if code in stored.metadata["code"]
    }
    for origin in stored.metadata["code"]:
        # Runs that this code has just computed need no check, but their probes must be recorded.
        if stored.is_recorded(origin) and (origin in records or not record):
            continue
        verdict = stored.check_origin(origin)
        if verdict.difference:
            print(f"{name}: {verdict.difference}")
            outdated.add(origin)
        elif verdict.unavailable_datasets:
            names = ", ".join(verdict.unavailable_datasets)
            print(f"{name}: not checked on {names}, which is unavailable, so nothing is recorded.")
        else:
            # The first probes are kept, so that differences within the tolerance cannot accumulate.
            entry = {"probes": verdict.probes} | records.get(origin, {})
            records[origin] = entry | {"verified_code": stored.fingerprint}
    return outdated, records


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description="Check the stored runs against the present code.")
    parser.add_argument("--record", action="store_true", help="update results/checks.json")
    record = parser.parse_args(argv).record
    store, study = ResultStore(get_project_root()), Study()
    checks, outdated_notebooks = {}, set()
    for name, metadata in store.manifest["experiments"].items():
        stored = study.open_stored_runs(resolve_name(metadata["function"]))
        outdated, checks[name] = verify_experiment(stored, record)
        outdated_notebooks |= {
            notebook
            for notebook, entry in store.manifest["notebooks"].items()
            for request in entry["requests"]
            if request["experiment"] == name
            and (
                outdated & {*request["code"]} or any(map(stored.has_data_changed, request["data"]))
            )
        }
    if record:
        store.write_checks(checks)
    if not outdated_notebooks:
        print("The stored runs are those of the present code and data.")
        return 0
    # A notebook that stores no runs, such as the index, cannot be checked and is quick to run.
    entries = store.manifest["notebooks"].items()
    outdated_notebooks |= {notebook for notebook, entry in entries if not entry["requests"]}
    names = " ".join(sorted(name.removesuffix(".ipynb") for name in outdated_notebooks))
    print(f'The code or the data has changed the results. Run: make refresh ARGS="{names}"')
    return 1


if __name__ == "__main__":
    sys.exit(main())
