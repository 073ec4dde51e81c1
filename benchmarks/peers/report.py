"""Read the stored rows, and summarise them as Markdown tables."""

from contextlib import suppress
from os import PathLike
from pathlib import Path

import pandas as pd

RESULTS_DIR = "results/benchmarks"
# The evaluation budget of the headline results: the middle value of `quality.BUDGETS`.
HEADLINE_BUDGET = 1_000


def read_quality(out_dir: str | PathLike[str]) -> pd.DataFrame:
    """Read the results for the data sets that every search ran on.

    `gap` is the optimality gap, in percentage points of accuracy.
    """
    optima = pd.read_csv(Path(out_dir, RESULTS_DIR, "quality_optima.csv"))
    paths = {
        group: Path(out_dir, RESULTS_DIR, f"quality_{group}.csv") for group in ("ours", "peers")
    }
    frames = [
        pd.read_csv(path).assign(ours=group == "ours")
        for group, path in paths.items()
        if path.exists()
    ]
    if not frames:
        raise FileNotFoundError(
            f"No search results in {Path(out_dir, RESULTS_DIR)}; run the quality part."
        )
    rows = pd.concat(frames).merge(optima, on=["set", "seed"], suffixes=("", "_optimum"))
    rows["gap"] = 100 * (rows["score_optimum"] - rows["score"])
    if (rows["gap"] < -1e-3).any():
        raise ValueError("A search score exceeds its stored optimum; rerun the quality part.")
    return rows[rows.groupby("set")["selector"].transform("nunique") == rows["selector"].nunique()]


def read_cost(out_dir: str | PathLike[str]) -> pd.DataFrame:
    """Read the fit timings, and add `rate` in distinct subsets per second."""
    rows = pd.read_csv(Path(out_dir, RESULTS_DIR, "cost.csv"))
    return rows.assign(rate=rows["subsets"] / rows["seconds"], ours=rows["compile_seconds"].notna())


def format_peer_tables(out_dir: str | PathLike[str]) -> dict[str, str]:
    """Return Markdown tables by block name, for the parts whose results exist.

    ``a ± b`` is the mean and standard deviation over seeds. If a cell covers several data sets,
    each seed is first averaged over them.
    """
    tables: dict[str, pd.DataFrame] = {}
    with suppress(FileNotFoundError):
        tables |= _build_quality_tables(read_quality(out_dir))
    with suppress(FileNotFoundError):
        tables["cost"] = _build_cost_table(read_cost(out_dir))
    return {name: to_markdown(table) for name, table in tables.items()}


def _build_quality_tables(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    rows = rows.assign(held_out=100 * rows["held_out"])
    headline_rows = rows[rows["budget"] == HEADLINE_BUDGET]
    order = headline_rows.groupby("selector")["gap"].mean().sort_values().index
    optimum = headline_rows.drop_duplicates(["set", "seed"]).assign(
        selector="proved optimum",
        gap=0.0,
        size=lambda table: table["size_optimum"],
        held_out=lambda table: 100 * table["held_out_optimum"],
    )
    combined_rows = pd.concat([headline_rows, optimum])
    outcome = {
        "gap (points)": _format_mean_and_std(combined_rows, ["selector"], "gap", ".2f"),
        "features": _format_mean_and_std(combined_rows, ["selector"], "size", ".1f"),
        "held-out accuracy (%)": _format_mean_and_std(
            combined_rows, ["selector"], "held_out", ".1f"
        ),
    }
    by_budget = _format_mean_and_std(rows, ["selector", "budget"], "gap", ".2f").unstack()
    evaluation_counts = rows.pivot_table("used", "selector", "budget").map("{:,.0f}".format)
    tables = {
        "gap": by_budget.rename(columns="{:,} subsets".format).loc[order],
        "gap_by_set": _format_mean_and_std(headline_rows, ["selector", "set"], "gap", ".2f")
        .unstack()
        .loc[order],
        "outcome": pd.DataFrame(outcome).loc[[*order, "proved optimum"]],
        "used": evaluation_counts.rename(columns="of {:,}".format).loc[order],
    }
    means = rows.pivot_table("gap", "selector", "budget")
    peers = means.loc[rows.loc[~rows["ours"], "selector"].unique()]
    if "BestSubsetSelector" in means.index and len(peers):
        fsrepro_gaps = means.loc["BestSubsetSelector"]
        gap_columns = {
            "its gap": peers.min(),
            "our gap": fsrepro_gaps,
            "ours / theirs": fsrepro_gaps / peers.min(),
        }
        tables["against_best_peer"] = pd.DataFrame(gap_columns).map("{:.2f}".format)
        tables["against_best_peer"].insert(0, "best peer", peers.idxmin())
    return tables


def _build_cost_table(rows: pd.DataFrame) -> pd.DataFrame:
    fastest_peer = rows[~rows["ours"]].groupby(["set", "selector"])["rate"].mean()
    rows = rows.assign(factor=rows["rate"] / rows["set"].map(fastest_peer.groupby("set").max()))
    keys = ["set", "selector"]
    means = rows.groupby(keys).mean(numeric_only=True)
    columns = {
        "subsets": means["subsets"].map("{:,.0f}".format),
        "seconds": _format_mean_and_std(rows, keys, "seconds", ".3f"),
        "subsets a second": _format_mean_and_std(rows, keys, "rate", ",.0f"),
        "× fastest peer": means["factor"].map("{:,.1f}".format, na_action="ignore"),
        "peak MB": _format_mean_and_std(rows, keys, "megabytes", ".0f"),
        "first fit (s)": means["first_seconds"].map("{:.2f}".format, na_action="ignore"),
        "compiling, once (s)": means["compile_seconds"].map("{:.1f}".format, na_action="ignore"),
    }
    return pd.DataFrame(columns).loc[means.sort_values(["set", "rate"], ascending=False).index]


def _format_mean_and_std(
    rows: pd.DataFrame, keys: list[str], column: str, format_spec: str
) -> pd.Series:
    seed_means = rows.groupby([*keys, "seed"])[column].mean().groupby(keys)
    format_value = f"{{:{format_spec}}}".format
    return seed_means.mean().map(format_value) + " ± " + seed_means.std().map(format_value)


def to_markdown(table: pd.DataFrame) -> str:
    separator_row = ["---"] * table.index.nlevels + ["---:"] * table.shape[1]
    table = table.reset_index().astype(object).fillna("")
    lines = [table.columns, separator_row, *table.to_numpy()]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
