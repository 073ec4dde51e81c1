"""Parse each source's files into a feature DataFrame and a label Series.

Numbers are left as strings for `load` to convert. The rounding of `read_csv` depends on the version
of pandas, and one changed bit would change a data set's hash.
"""

from importlib.resources import files
from typing import Any

import pandas as pd
from sklearn.datasets import load_breast_cancer

from fsrepro.datasets.download import fetch_files

LabelledData = tuple[pd.DataFrame, pd.Series]

THYROID_FLAGS = [
    "on_thyroxine",
    "query_on_thyroxine",
    "on_antithyroid_medication",
    "sick",
    "pregnant",
    "thyroid_surgery",
    "i131_treatment",
    "query_hypothyroid",
    "query_hyperthyroid",
    "lithium",
    "goitre",
    "tumor",
    "hypopituitary",
    "psych",
]
THYROID_ASSAYS = ["tsh", "t3", "tt4", "t4u", "fti"]
REFERRAL_SOURCES = ["WEST", "STMW", "SVHC", "SVI", "SVHD", "other"]


def read_packaged_csv(name: str) -> LabelledData:
    """Read the CSV file `name` from the package data."""
    with (files("fsrepro.datasets") / "data" / f"{name}.csv").open("rb") as file:
        table = pd.read_csv(file, dtype=str)
    return table.drop(columns="class"), table["class"]


def read_wdbc() -> LabelledData:
    """Read scikit-learn's copy of WDBC, naming its columns as WPBC's are named."""
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    X.columns = X.columns.str.replace(" ", "_")
    return X, y.map({0: "malignant", 1: "benign"})


def read_garavan(stem: str) -> LabelledData:
    """Read the training rows, then the test rows, of a Garavan Institute thyroid set."""
    assays = [name for assay in [*THYROID_ASSAYS, "tbg"] for name in (f"{assay}_measured", assay)]
    table = _read_uci_files(
        [f"thyroid-disease/{stem}.data", f"thyroid-disease/{stem}.test"],
        names=["age", "sex", *THYROID_FLAGS, *assays, "referral_source", "class"],
    )
    codes = {name: ["f", "t"] for name in THYROID_FLAGS + assays[::2]}
    codes |= {"sex": ["M", "F"], "referral_source": REFERRAL_SOURCES}
    for name, values in codes.items():
        table[name] = table[name].map({value: code for code, value in enumerate(values)})
    # TBG is missing in every row. A label ends in a record number, as in "negative.|3733".
    return table.drop(columns=["tbg", "class"]), table["class"].str.partition(".")[0]


def read_thyroid_ann() -> LabelledData:
    """Read the training rows, then the test rows, of the three-class thyroid set."""
    table = _read_uci_files(
        ["thyroid-disease/ann-train.data", "thyroid-disease/ann-test.data"],
        names=["age", "sex", *THYROID_FLAGS, *THYROID_ASSAYS, "class"],
        sep=r"\s+",
    )
    labels = {"1": "hypothyroid", "2": "mildly hypothyroid", "3": "normal"}
    return table.drop(columns="class"), table["class"].map(labels)


def read_credit() -> LabelledData:
    """Read the Australian credit set, whose donor anonymised the columns and classes."""
    table = _read_uci_files(
        ["statlog/australian/australian.dat"],
        names=[*(f"A{number}" for number in range(1, 15)), "class"],
        sep=r"\s+",
    )
    return table.drop(columns="class"), table["class"].map({"0": "negative", "1": "positive"})


def _read_uci_files(uci_files: list[str], **csv_options: Any) -> pd.DataFrame:
    paths = fetch_files(*uci_files)
    parts = [pd.read_csv(path, na_values="?", dtype=str, **csv_options) for path in paths]
    return pd.concat(parts, ignore_index=True)
