"""No record is lost or split, whatever it resembles, and what is no record is skipped."""

import csv
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from fsrepro.cli import main
from fsrepro.tables import read_study
from fsrepro.tables.readers.formats import read_sheet
from fsrepro.tables.readers.layout import extract_records, has_column


@pytest.fixture(scope="module", params=["small", "large"])
def record_reader(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("records") / "table"

    def read_records(content, name):
        """Return the rows of a file to be predicted, which must have the column `name`."""
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with pytest.MonkeyPatch.context() as patch:
            if request.param == "large":
                patch.setattr("fsrepro.tables.readers.text.MIN_PACKED_BYTES", 0)
            sheet = read_sheet(path, None, lambda head: has_column(head, name))
        records = extract_records(sheet, name, [], is_unlabelled=True)
        return [list(row) for row in zip(*(records[n] for n in records.header), strict=True)]

    return read_records


@pytest.mark.parametrize(
    "lines",
    [
        ["never smoked", "current smoker"],
        ["never smoked"],
        ["smoker daily", "never smoked"],
        ["smoker", "non-smoker", "smoker"],
        ["70,5", "80,25"],
        ["yes; daily", "no; never"],
        ["low", "high", "average"],
        ["#1", "# 2", "Total"],
        ["", "70", "", "", "80", "90"],
    ],
    ids=str,
)
@pytest.mark.parametrize("title", ["", "New patients\n"])
def test_extract_records_keeps_single_column_lines(record_reader, title, lines):
    content = title + "\n".join(["smoker", *lines, ""])
    assert record_reader(content, "smoker") == [[line] for line in lines]


@pytest.mark.parametrize(
    "content",
    [
        "state,weight,smoker\nND,50,current\nSD,90,current",
        "state,weight,height\nND,50,1.6\nNY,70,1.7\nSD,90,1.5",
        "state,weight\nSD,90",
        "fitness,weight\ngood,50\npoor,60\naverage,90",
        "name,weight,height\nAnn Lee,50,1.6\nJo Smith,,",
        "smoker,weight,height\nnever smoked,,",
        ",weight\n0,70\n1,80",
        ",weight\nann,weight\nbob,light",
        "#,weight,smoker\n#1,70,current\n#2,80,never\n3,90,never",
        "#,weight,smoker\n#1,70,current",
        "smoker,weight\nsmoker,weight\nsmoker,light\nnever,weight",
        "height,weight\n1.6,\n,\n,70\n,",
    ],
)
def test_extract_records_keeps_every_record(record_reader, content):
    assert record_reader(content + "\n", "weight") == list(csv.reader(content.splitlines()))[1:]


@pytest.mark.parametrize(
    "footer",
    [
        "Total,120,3.3",
        "Mean,60,1.65\nSD,14.1,0.07",
        "* fasting",
        "Source: registry,,",
        "\nConfidential report,,",
        "# end",
        "-----",
        "Confidential report",
        ",,\n,,",
    ],
)
def test_extract_records_skips_footer(record_reader, footer):
    content = f"id,weight,height\nA,50,1.6\n,,\nB,70,1.7\n{footer}\n"
    assert record_reader(content, "weight") == [["A", "50", "1.6"], ["B", "70", "1.7"]]


def test_extract_records_ignores_double_spacing(record_reader):
    assert record_reader("weight\r\r\n70\r\r\n80\r\r\n", "weight") == [["70"], ["80"]]


@pytest.mark.parametrize("rows", ["#12,70\n#13,80,never", "A,70,never,smoked"])
def test_extract_records_rejects_misaligned_record(record_reader, rows, raises_diagnostic):
    with raises_diagnostic("row_width_mismatch", line=2):
        record_reader(f"id,weight,smoker\n{rows}\n", "weight")


def test_typed_file_keeps_record_of_missing_values(record_reader):
    pl.DataFrame({"weight": [None, 70.0, None]}).write_parquet(parquet := io.BytesIO())
    assert record_reader(parquet.getvalue(), "weight") == [[""], [70], [""]]
    workbook = Workbook()
    for value in ("weight", 60, 70, None, 80):
        workbook.active.append([value])
    workbook.save(xlsx := io.BytesIO())
    assert record_reader(xlsx.getvalue(), "weight") == [[60], [70], [""], [80]]


CELLS = st.sampled_from(["never smoked", "SD", "Total", "average", "#1", "a,b", "a;b", "7.25", ""])


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.data(), st.integers(1, 3), st.sampled_from(",;\t"))
def test_extract_records_round_trips_written_rows(record_reader, data, width, separator):
    # A cell of the last column is never a number, so that no row can be a true summary.
    last_cell = CELLS.filter(lambda cell: width == 1 or cell not in ("", "7.25"))
    row = st.tuples(*[CELLS] * (width - 1), last_cell).map(list)
    rows = data.draw(st.lists(row, min_size=1, max_size=5))
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([["weight", "p", "q"][:width], *rows])
    assert record_reader(file.getvalue(), "weight") == rows


@pytest.mark.parametrize("last", ["SD,90,1", "Total,90,yes"])
def test_read_study_keeps_last_record(tmp_path, last):
    labels = ("0", "1") if last.endswith("1") else ("no", "yes")
    rows = "".join(f"{'NW'[i // 3]}Y,{50 + 3 * i},{labels[i % 2]}\n" for i in range(6))
    (tmp_path / "t.csv").write_text(f"state,weight,y\n{rows}{last}\n")
    table = read_study(tmp_path / "t.csv", "y", groups=False, time=False)
    assert table.X["weight"].tolist() == [50, 53, 56, 59, 62, 65, 90]


def test_footer_note_quotes_no_cell(tmp_path):
    (tmp_path / "t.csv").write_text("a,b,y\n1,4,p\n2,3,q\nJane Roe withdrew\n")
    [note] = read_study(tmp_path / "t.csv", "y").notes
    assert (note.code, note.values) == ("footer_skipped", {"line": 4})


def test_predict_scores_each_record(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    smoker = rng.choice(["never smoked", "current smoker"], 100)
    y = (rng.random(100) < np.where(smoker == "never smoked", 0.1, 0.9)).astype(int)
    pd.DataFrame({"smoker": smoker, "y": y}).to_csv("train.csv", index=False)
    options = ["--target", "y", "--folds", "2", "--no-yardsticks", "--jobs", "1"]
    assert not main(["select", "train.csv", "--save", "model.json", *options])
    for index, content in enumerate(
        [
            "smoker\nnever smoked\ncurrent smoker\n",
            "state,smoker\nND,never smoked\nSD,current smoker",
        ]
    ):
        (tmp_path / "new.csv").write_text(content)
        assert not main(["predict", "model.json", "new.csv", "--out", f"{index}.csv"])
        probabilities = pd.read_csv(f"{index}.csv")["probability"]
        np.testing.assert_allclose(probabilities, [0.1, 0.9], atol=0.15)
