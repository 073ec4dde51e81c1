"""Unicode, Windows-1252 and a given encoding are decoded, and a note names each but UTF-8."""

import codecs

import pandas as pd
import pyreadstat
import pytest

from fsrepro.tables import read_study
from fsrepro.tables.readers.formats import read_sheet

WORDS = {
    "cp1252": ["Größe", "Zürich", "Genève", "Málaga"],
    "mac-roman": ["Größe", "Zürich", "Genève", "Köln"],
    "cp1250": ["płeć", "Łódź", "Gdańsk", "Wrocław"],
    "cp1251": ["город", "Москва", "Омск", "Казань"],
    "cp932": ["都市", "東京都", "大阪府", "さいたま市"],
    "gb18030": ["性别", "女", "女", "男"],
    "utf-16": ["город", "Zürich", "東京", "Omsk"],
    "utf-16-le": ["town", "Zürich", "Genève", "Omsk"],
    "utf-32": ["город", "Zürich", "東京", "Omsk"],
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


def format_table(name, values):
    rows = (f"{i * 37 % 101 / 4},{value},{'ab'[i % 2]}\n" for i, value in enumerate(values))
    return f"x,{name},y\n{''.join(rows)}"


def read_table(path, encoding=None):
    given = None if encoding in (None, "utf-8", "utf-16", "cp1252") else encoding
    return read_study(path, "y", groups=False, time=False, encoding=given)


def list_encodings(notes):
    names = (note.values["encoding"] for note in notes if note.code == "encoding_used")
    return [codecs.lookup(name).name for name in names]


def read_column(path, encoding):
    sheet = read_sheet(path, None, lambda head: False, encoding=encoding)
    return sheet.grid.get_column(1).tolist(), list_encodings(sheet.notes)


@pytest.mark.parametrize("repeat_count", [4, 400])
@pytest.mark.parametrize("encoding", WORDS)
def test_read_study_decodes_and_names_encoding(path, encoding, repeat_count):
    name, *values = WORDS[encoding]
    path.write_bytes(format_table(name, values * repeat_count).encode(encoding))
    table = read_table(path, encoding)
    assert table.X[name].tolist() == values * repeat_count
    [named] = list_encodings(table.notes)
    assert name in path.read_bytes().decode(named)


@pytest.mark.parametrize("name", ["crp µg/L", "temp °C", "BMI kg/m²", "cost €", "âge"])
def test_read_study_decodes_lone_windows_1252_symbol(path, name):
    path.write_bytes(format_table(name, "pqr" * 4).encode("cp1252"))
    assert list(read_table(path).X) == ["x", name]


def test_read_study_names_assumed_encoding(path):
    path.write_bytes(format_table("town", ["Omsk"] * 20_000 + ["Москва"]).encode("cp1251"))
    assert list_encodings(read_table(path).notes) == ["cp1252"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_read_study_adds_no_note_for_utf8(path, encoding):
    path.write_bytes(format_table("town", ["Zürich", "Омск", "東京"] * 4).encode(encoding))
    assert read_table(path).notes == []


def test_read_study_names_encoding_of_utf8_with_invalid_byte(path):
    values = ["Zürich", "Омск", "Genève"] * 4
    path.write_bytes(format_table("town", values).encode() + b"1,Z\xfcrich,a\n")
    assert list_encodings(read_table(path).notes) == ["cp1252"]


def test_read_sheet_applies_given_encoding(path):
    path.write_bytes(format_table("sex", "мж").encode("cp866"))
    assert read_column(path, "IBM866") == (["sex", "м", "ж"], ["cp866"])


def test_read_sheet_names_line_invalid_in_given_encoding(path, raises_diagnostic):
    path.write_bytes(format_table("town", ["Bern", "Zürich"]).encode("cp1252"))
    with raises_diagnostic("undecodable_line", line=3, encoding="utf-8"):
        read_column(path, "UTF8")


@pytest.mark.parametrize("encoding", ["klingon", "base64", ""])
def test_read_sheet_rejects_unknown_encoding(path, encoding, raises_diagnostic):
    path.write_text("a,b\n1,2\n")
    with raises_diagnostic("unknown_encoding", encoding=encoding):
        read_column(path, encoding)


def write_encoded(path, file_format, values, encoding):
    """Write `values` as strings and as value labels, by replacing placeholders of equal length."""
    encoded = [value.encode(encoding) for value in values]
    placeholders = ["QJZ"[i] * len(value) for i, value in enumerate(encoded)]
    frame = pd.DataFrame({"code": [0.0, 1.0, 2.0], "town": placeholders, "y": list("aba")})
    labels = {"code": dict(enumerate(placeholders))}
    if file_format == "SPSS":
        pyreadstat.write_sav(frame, path, variable_value_labels=labels)
    else:
        pyreadstat.write_dta(frame, path, variable_value_labels=labels, version=file_format)
    data = path.read_bytes()
    for placeholder, value in zip(placeholders, encoded, strict=True):
        data = data.replace(placeholder.encode(), value)
    path.write_bytes(data)


@pytest.mark.parametrize("file_format", [12, 13, 14, "SPSS"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1251", "cp1252", "cp932", "mac-roman"])
def test_read_study_decodes_stata_and_spss(path, file_format, encoding):
    values = WORDS.get(encoding, WORDS["utf-16"])[1:]
    write_encoded(path, file_format, values, encoding)
    table = read_table(path, encoding)
    assert table.X["town"].tolist() == table.X["code"].tolist() == values
    assert len(list_encodings(table.notes)) == (encoding != "utf-8")


@pytest.mark.parametrize("file_format", [12, "SPSS"])
def test_read_sheet_applies_given_encoding_to_stata_and_spss(path, file_format, raises_diagnostic):
    values = WORDS["cp1251"][1:]
    write_encoded(path, file_format, values, "cp866")
    assert read_column(path, "cp866") == (["town", *values], ["cp866"])
    with raises_diagnostic("undecodable_file", encoding="ascii"):
        read_column(path, "ascii")
