"""Parse the parts of an xlsx package (ECMA-376) that hold cell values.

openpyxl's reader also validates fonts, fills, charts, views and document properties, and rejects
valid workbooks for them. Its streaming mode omits formulas, merged ranges and hidden rows.
"""

import math
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, NamedTuple
from xml.etree.ElementTree import Element, iterparse, parse
from zipfile import ZipFile

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel, from_ISO8601
from openpyxl.utils.escape import unescape
from openpyxl.worksheet.cell_range import CellRange

_XML_TRUE = ("1", "true")
_TRANSLATION_BY_ALIGNMENT = {
    "superscript": str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻"),
    "subscript": str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"),
}
# The built-in date and time formats of the Chinese, Japanese, Korean and Thai locales.
_LOCALE_DATE_FORMATS = dict.fromkeys([*range(27, 37), *range(50, 59), *range(71, 82)], "yyyy-mm-dd")


class SheetEntry(NamedTuple):
    """A sheet's part in the package. A chart sheet has none."""

    part: str | None
    is_visible: bool


@dataclass
class SheetMarkup:
    """What a worksheet holds besides its values. Lines are 1-based, and columns 0-based."""

    formula_values: dict[tuple[int, int], str | None] = field(default_factory=dict)
    merged_ranges: list[CellRange] = field(default_factory=list)
    hidden_rows: list[int] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)


class XlsxPackage:
    """A transitional or strict workbook, whose `sheets` are keyed by title."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        # Part names are case-insensitive.
        self._members = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
        part = dict(self._read_relationships("").values())["officeDocument"]
        root, links = self._parse_part(part), self._read_relationships(part)
        settings = {key: value for child in root for key, value in child.items()}
        self.recalculates_on_load = settings.get("fullCalcOnLoad") in _XML_TRUE
        self._epoch = MAC_EPOCH if settings.get("date1904") in _XML_TRUE else WINDOWS_EPOCH
        self._namespace = root.tag.removesuffix("workbook")
        self.sheets: dict[str, SheetEntry] = {}
        for sheet in root.iterfind("{*}sheets/{*}sheet"):
            link_id = next((value for key, value in sheet.items() if key.endswith("}id")), "")
            kind, target = links.get(link_id, ("", ""))
            self.sheets[sheet.attrib["name"]] = SheetEntry(
                target if kind == "worksheet" else None, sheet.get("state", "visible") == "visible"
            )
        parts = {kind: name for kind, name in links.values() if name.lower() in self._members}
        strings = self._parse_part(parts["sharedStrings"]) if "sharedStrings" in parts else ()
        self._strings = list(map(self._join_text, strings))
        self._date_styles = self._read_date_styles(parts["styles"]) if "styles" in parts else {}

    def iter_rows(self, title: str, markup: SheetMarkup) -> Iterator[tuple[int, list[object]]]:
        """Yield the line number and values of each non-empty row of a sheet, and fill `markup`."""
        row_tag, merge_tag, column_tag = (self._namespace + t for t in ("row", "mergeCell", "col"))
        line = 0
        with self._open_part(self.sheets[title].part or "") as source:
            for _, element in iterparse(source):
                if element.tag == row_tag:
                    line = int(float(element.get("r", line + 1)))
                    if element.get("hidden") in _XML_TRUE:
                        markup.hidden_rows.append(line)
                    if values := self._parse_row(line, element, markup):
                        yield line, values
                    element.clear()
                elif element.tag == merge_tag:
                    markup.merged_ranges.append(CellRange(element.get("ref")))
                elif element.tag == column_tag and element.get("hidden") in _XML_TRUE:
                    first, last = int(element.attrib["min"]), int(element.attrib["max"])
                    markup.hidden_columns.append(range(first - 1, last))

    def _parse_row(self, line: int, row: Element, markup: SheetMarkup) -> list[object]:
        values: dict[int, object] = {}
        column = -1
        for cell in row:
            letters = cell.get("r", "").rstrip("0123456789")
            column = column_index_from_string(letters) - 1 if letters else column + 1
            kind, text = cell.get("t", "n"), cell.findtext(self._namespace + "v")
            if (inline := cell.find(self._namespace + "is")) is not None:
                values[column] = text = self._join_text(inline)
            elif text:
                values[column] = self._parse_value(text, kind, cell.get("s", "0"))
            if cell.find(self._namespace + "f") is not None:
                # An empty result is valid only for a formula that returns text.
                markup.formula_values[line, column] = text if kind == "str" else text or None
        return list(map(values.get, range(max(values, default=-1) + 1)))

    def _parse_value(self, text: str, kind: str, style: str) -> object:
        match kind:
            case "n" if math.isfinite(number := float(text)):
                if style in self._date_styles:
                    with suppress(OverflowError, ValueError):  # a spreadsheet displays ####
                        return from_excel(number, self._epoch, self._date_styles[style])
                return int(text) if text.isdigit() else number
            case "s":
                return self._strings[int(text)]
            case "b":
                return text in _XML_TRUE
            case "d":
                return from_ISO8601(text)
        return _unescape_text(text)

    def _join_text(self, string: Element) -> str:
        """Join rich text, with Unicode superscripts and subscripts, so that 10³ is not 103."""
        text = _unescape_text(string.findtext(self._namespace + "t", ""))
        for run in string.findall(self._namespace + "r"):
            alignment = next((e.get("val", "") for e in run.iterfind("{*}rPr/{*}vertAlign")), "")
            translation = _TRANSLATION_BY_ALIGNMENT.get(alignment, {})
            text += _unescape_text(run.findtext(self._namespace + "t", "")).translate(translation)
        return text

    def _read_date_styles(self, part: str) -> dict[str, bool]:
        """Return the index of each style that displays a date, and whether it is a duration."""
        root = self._parse_part(part)
        codes = BUILTIN_FORMATS | _LOCALE_DATE_FORMATS
        for number_format in root.iterfind("{*}numFmts/{*}numFmt"):
            codes[int(number_format.attrib["numFmtId"])] = number_format.get("formatCode")
        return {
            str(index): is_timedelta_format(code)
            for index, style in enumerate(root.iterfind("{*}cellXfs/{*}xf"))
            if is_date_format(code := codes.get(int(style.get("numFmtId", 0))))
        }

    def _read_relationships(self, part: str) -> dict[str, tuple[str, str]]:
        """Return the type and the target part of each relationship of `part`, by ID."""
        directory, name = posixpath.split(part)
        return {
            link.attrib["Id"]: (
                posixpath.basename(link.attrib["Type"]),
                posixpath.normpath(posixpath.join(directory, link.attrib["Target"])).lstrip("/"),
            )
            for link in self._parse_part(posixpath.join(directory, "_rels", f"{name}.rels"))
        }

    def _parse_part(self, part: str) -> Element:
        with self._open_part(part) as source:
            return parse(source).getroot()

    def _open_part(self, part: str) -> IO[bytes]:
        return self._archive.open(self._members.get(part.lower(), part))


def _unescape_text(text: str) -> str:
    """Replace each _xHHHH_, which is a UTF-16 code unit and so may be half of a character."""
    if "_x" not in text:
        return text
    return unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
