"""The real tables, split into evaluation tables (one third) and tuning tables.

The inclusion criteria were fixed before any method was run. A table contains real observations, has
at least 15 columns, is not one of the papers' ten data sets and shares no rows with another.
Identifiers, columns known only with the target or derived from it, constant columns and duplicate
rows are removed. Targets are not transformed. Classes with fewer than 15 rows are excluded.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.heldout import sources
from benchmarks.sets import DataDirectory

BINARY, MULTICLASS, REGRESSION = KINDS = ("two classes", "many classes", "regression")
MIN_CLASS_SIZE = 15


@dataclass(frozen=True)
class Table:
    """The source and preprocessing of a table.

    `reader=None` reads from `data_dir`. `dropped_columns` and `categorical_columns` are
    space-separated column names.
    """

    kind: str
    credit: str
    reader: Callable[[], pd.DataFrame] | None
    target: str = "y"
    dropped_columns: str = ""
    categorical_columns: str = ""  # Numeric codes to treat as categories.


def _define_r_table(
    kind: str,
    name: str,
    description: str,
    target: str,
    dropped_columns: str = "",
    categorical_columns: str = "",
) -> Table:
    credit = f"{description}; R's `{name.replace('/', '::')}`"
    return Table(
        kind,
        credit,
        partial(sources.read_rdataset, name),
        target,
        dropped_columns,
        categorical_columns,
    )


def _define_keel_table(kind: str, name: str, credit: str) -> Table:
    return Table(kind, f"{credit}, through KEEL", partial(sources.read_keel, name))


def _define_challenge_table(name: str, description: str) -> Table:
    credit = f"{description}; I. Guyon's Agnostic Learning vs. Prior Knowledge challenge"
    return Table(BINARY, credit, partial(sources.read_challenge, name))


_SPECTF = [f"classification/spect_f/SPECTF.{part}.txt" for part in ("train", "test")]
_SATIMAGE = [f"classification/satimage/sat.{part}.txt" for part in ("trn", "tst")]

TABLES = {
    "ada": _define_challenge_table("ada", "Census income"),
    "alcohol": _define_r_table(
        BINARY,
        "wooldridge/alcohol",
        "Employment and drinking",
        "employ",
        "status inwf agesq beertaxsq cigtaxsq ethanolsq educsq",
    ),
    "bands": _define_keel_table(BINARY, "bands", "UCI Cylinder Bands"),
    "benefits": _define_r_table(
        BINARY,
        "Ecdat/Benefits",
        "Take-up of unemployment benefit",
        "ui",
        categorical_columns="state",
    ),
    "bfi": _define_r_table(BINARY, "psych/bfi", "Personality items", "gender"),
    "caravan": _define_r_table(
        BINARY,
        "ISLR/Caravan",
        "Insurance sales",
        "Purchase",
        categorical_columns="MOSTYPE MOSHOOFD",
    ),
    "colon": Table(BINARY, "Gene expression; Alon and others, through scikit-feature", None),
    "email": _define_r_table(BINARY, "openintro/email", "Spam in one mailbox", "spam", "time"),
    "german": _define_keel_table(BINARY, "german", "UCI Statlog German Credit"),
    "help": _define_r_table(
        BINARY,
        "mosaicData/HELPrct",
        "Homelessness in the HELP trial",
        "homeless",
        "id female avg_drinks max_drinks hospitalizations anysubstatus anysub daysanysub dayslink "
        "linkstatus link e2b",
    ),
    "hiva": _define_challenge_table("hiva", "Compounds active against HIV"),
    "housevotes": _define_keel_table(BINARY, "housevotes", "UCI Congressional Voting Records"),
    "icu": _define_r_table(BINARY, "vcdExtra/ICU", "Death in intensive care", "died", "white coma"),
    "indo": _define_r_table(
        BINARY, "medicaldata/indo_rct", "Pancreatitis after ERCP", "outcome", "id bleed"
    ),
    "ionosphere": Table(BINARY, "UCI Ionosphere", None),
    "kc1": Table(
        BINARY,
        "Software defects; NASA, through PROMISE",
        partial(sources.read_arff, "classification/kc1/kc1.arff.txt"),
        "defects",
    ),
    "loanapp": _define_r_table(
        BINARY, "wooldridge/loanapp", "Mortgage decisions", "approve", "action reject inss inson"
    ),
    "nhefs": _define_r_table(
        BINARY,
        "causaldata/nhefs",
        "Death in the NHANES follow-up",
        "death",
        "seqn id yrdth modth dadth censored older",
        "birthplace",
    ),
    "oj": _define_r_table(
        BINARY, "ISLR/OJ", "Orange juice purchases", "Purchase", "STORE", "StoreID"
    ),
    "sonar": Table(BINARY, "UCI Connectionist Bench (Sonar)", None),
    "spambase": Table(BINARY, "UCI Spambase", None),
    "spectf": Table(
        BINARY, "UCI SPECTF Heart", partial(sources.read_csv_without_header, *_SPECTF), "x1"
    ),
    "sylva": _define_challenge_table("sylva", "Forest cover"),
    "vote2016": _define_r_table(
        BINARY, "stevedata/TV16", "Presidential votes", "votetrump", "uid lrelig lcograc lemprac"
    ),
    "gss": _define_r_table(
        MULTICLASS,
        "stevedata/gss_spending",
        "Degree, in the General Social Survey",
        "degree",
        "id educ sumnat sumnatsoc",
        "race wrkstat",
    ),
    "optdigits": _define_keel_table(
        MULTICLASS, "optdigits", "UCI Optical Recognition of Handwritten Digits"
    ),
    "pendigits": _define_keel_table(
        MULTICLASS, "penbased", "UCI Pen-Based Recognition of Handwritten Digits"
    ),
    "satimage": Table(
        MULTICLASS,
        "UCI Statlog Landsat Satellite",
        partial(sources.read_csv_without_header, *_SATIMAGE, sep=" "),
    ),
    "segment": _define_keel_table(MULTICLASS, "segment", "UCI Image Segmentation"),
    "splice": _define_keel_table(MULTICLASS, "splice", "UCI Splice-junction Gene Sequences"),
    "texture": _define_keel_table(MULTICLASS, "texture", "Textures of the ELENA project"),
    "tissue": _define_r_table(
        MULTICLASS, "dslabs/tissue_gene_expression", "Gene expression by tissue", "y"
    ),
    "vehicle": _define_keel_table(MULTICLASS, "vehicle", "UCI Statlog Vehicle Silhouettes"),
    "ames": _define_r_table(
        REGRESSION, "openintro/ames", "House prices", "price", "Order PID", "MS.SubClass"
    ),
    "body": _define_r_table(REGRESSION, "openintro/bdims", "Weight from body measurements", "wgt"),
    "building": Table(
        REGRESSION,
        "UCI Residential Building (sale price)",
        partial(
            sources.read_workbook,
            "regression/residential_building/Residential-Building-Data-Set.xlsx",
        ),
        "x108",
        "y",
    ),
    "college": _define_r_table(REGRESSION, "ISLR/College", "Graduation rates", "Grad.Rate"),
    "communities": Table(
        REGRESSION,
        "UCI Communities and Crime",
        partial(sources.read_csv_without_header, "regression/communities/communities.data"),
        dropped_columns="x1 x2 x3 x4 x5",
    ),
    "compactiv": Table(
        REGRESSION,
        "DELVE's Computer Activity, through KEEL",
        partial(sources.read_csv_without_header, "regression/compactiv/compactiv.dat", comment="@"),
    ),
    "hitters": _define_r_table(REGRESSION, "ISLR/Hitters", "Baseball salaries", "Salary"),
    "language": _define_r_table(
        REGRESSION,
        "mlmRev/bdf",
        "Pupils' language scores",
        "langPOST",
        "schoolNR pupilNR classNR aritPOST IQ.ver.cen grpSiz.cen",
        "denomina",
    ),
    "lending": _define_r_table(
        REGRESSION,
        "openintro/loans_full_schema",
        "Lending Club's interest rates",
        "interest_rate",
        "emp_title installment grade sub_grade loan_status balance paid_total paid_principal "
        "paid_interest paid_late_fees",
    ),
    "saratoga": _define_r_table(REGRESSION, "mosaicData/SaratogaHouses", "House prices", "price"),
    "skillcraft": Table(
        REGRESSION,
        "UCI SkillCraft1 Master Table",
        partial(sources.read_csv_with_header, "regression/skillcraft1/SkillCraft1_Dataset.csv"),
        "LeagueIndex",
        "GameID",
    ),
    "wages": _define_r_table(REGRESSION, "Ecdat/Schooling", "Log wages", "lwage76", "wage76"),
}
# Sampled as a separate stratum, so that the evaluation and tuning tables both include a wide table.
WIDE_TABLES = ("colon", "hiva", "sylva")


def _sample_evaluation_tables() -> tuple[str, ...]:
    """Sample a third of the tables, stratified by kind of target."""
    rng = np.random.default_rng(0)
    strata = [
        [name for name, table in TABLES.items() if table.kind == kind and name not in WIDE_TABLES]
        for kind in KINDS
    ]
    samples = [
        rng.choice(sorted(names), len(names) // 3, replace=False)
        for names in [*strata, WIDE_TABLES]
    ]
    return tuple(sorted(map(str, np.concatenate(samples))))


EVALUATION_TABLES = _sample_evaluation_tables()
TUNING_TABLES = tuple(name for name in TABLES if name not in EVALUATION_TABLES)


def load_table(name: str, data_dir: DataDirectory = None) -> tuple[pd.DataFrame, np.ndarray]:
    """Return X (float or text columns, missing values kept) and y (floats, or labels 0, 1, ...)."""
    table = TABLES[name]
    rows = table.reader() if table.reader else sources.read_optional_dataset(name, data_dir)
    rows = (
        rows.drop(columns=table.dropped_columns.split())
        .dropna(subset=table.target)
        .drop_duplicates()
    )
    if table.kind != REGRESSION:
        rows = rows[rows[table.target].map(rows[table.target].value_counts()) >= MIN_CLASS_SIZE]
    y = rows.pop(table.target).to_numpy()
    rows = rows.loc[:, rows.nunique(dropna=False) > 1].reset_index(drop=True)
    categorical_columns = {
        *table.categorical_columns.split(),
        *rows.select_dtypes(exclude="number"),
    }
    X = pd.DataFrame(
        {
            label: column.map(str, na_action="ignore")
            if label in categorical_columns
            else column.astype(float)
            for label, column in rows.items()
        }
    )
    return X, y.astype(float) if table.kind == REGRESSION else np.unique(y, return_inverse=True)[1]


def describe_tables(data_dir: DataDirectory) -> pd.DataFrame:
    """Return the class, row and column counts of each available table."""
    rows = []
    for name, table in TABLES.items():
        with suppress(sources.MissingTableError):
            X, y = load_table(name, data_dir)
            rows.append(
                {
                    "table": name,
                    "classes": 0 if table.kind == REGRESSION else len(np.unique(y)),
                    "rows": len(X),
                    "columns": X.shape[1],
                    "text columns": X.select_dtypes(exclude="number").shape[1],
                    "columns with gaps": X.isna().any().sum(),
                }
            )
    return pd.DataFrame(rows)
