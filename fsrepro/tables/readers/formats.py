"""Detect a file's format from its magic bytes, not its extension, and call its reader."""

import gzip
import re
import zlib
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from fsrepro.tables.messages import build_error
from fsrepro.tables.readers.cells import TablePredicate
from fsrepro.tables.readers.decoding import Decoder, normalize_encoding
from fsrepro.tables.readers.grid import RawSheet
from fsrepro.tables.readers.limits import MAX_BYTES
lazy from fsrepro.tables.readers.parquet import read_parquet
lazy from fsrepro.tables.readers.stata_spss import read_stata_or_spss
lazy from fsrepro.tables.readers.text import read_text
lazy from fsrepro.tables.readers.workbook import read_workbook

_ZIP_MAGIC, _GZIP_MAGIC = b"PK\x03\x04", b"\x1f\x8b"
# Each signature is long enough that no header of a text table starts with it.
_TYPED_FORMATS = {
    "Parquet": re.compile(rb"PAR1[\x00-\x08\x15\x19]"),
    # Before Stata 13 a file starts with its version, its byte order and a 1.
    "Stata": re.compile(rb"<stata_dta><header>|[\x68-\x73][\x01\x02]\x01"),
    "SPSS": re.compile(rb"\$FL[23].{60}([\x02\x03]\0{3}|\0{3}[\x02\x03])", re.DOTALL),
}
# For each signature: a description of the format, and the remedy.
_UNSUPPORTED_FORMATS = {
    rb"\xd0\xcf\x11\xe0": (
        "an .xls or a password-protected workbook",
        "Save it as xlsx with no password, or as CSV UTF-8",
    ),
    rb"PARE(\x15|..\0\0)|\x1c\0{7}ENCRYPTED": ("encrypted", "Save it with no password"),
    rb"%PDF-\d\.\d": ("a PDF", "Save its table as xlsx, or as CSV UTF-8"),
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml\s|!doctype\s|html[\s>]|table(\s+\w+=|>\s*<))": (
        "XML or HTML",
        "Save it as xlsx, or as CSV UTF-8",
    ),
    rb'\s*(\[\s*)?\{\s*"[^"]*"\s*:': ("JSON", "Save it as CSV UTF-8"),
    rb".{40}ASCII SPSS PORT FILE {20}": ("an SPSS portable file", "Save it as .sav"),
    rb"ARROW1\0\0|FEA1\0{4}": ("an Arrow or Feather file", "Save it as Parquet"),
    rb"\0{12}\xc2\xea\x81|HEADER RECORD\*{7}": ("a SAS file", "Export it as Stata, SPSS or CSV"),
    rb"RD[XA][23]\n[XA]\n|X\n\0\0": ("an R data file", "Save it with write.csv"),
    rb"BZh\d1AY&SY|\xfd7zXZ\0|\x28\xb5\x2f\xfd": ("compressed, but not with gzip", "Decompress it"),
    rb".{257}ustar(  )?\0": ("a tar archive", "Extract it"),
}


def read_sheet(
    path: Path,
    sheet_name: str | None,
    is_table: TablePredicate,
    use_codes: Mapping[str, bool] | None = None,
    *,
    encoding: str | None = None,
    legacy_encoding: str | None = None,
) -> RawSheet:
    """Read a file. Of a workbook, read `sheet_name`, or else the sheet that satisfies `is_table`.

    `use_codes` chooses, for some Stata or SPSS columns, the numeric codes or the value labels.
    `encoding` is that of a text, Stata or SPSS file. Without it, text that is not Unicode is
    read as `legacy_encoding`, or else as Windows-1252.
    """
    decoder = Decoder(normalize_encoding(encoding), normalize_encoding(legacy_encoding))
    with path.open("rb") as file:
        if not file.seekable():  # a pipe can be read only once
            with TemporaryDirectory() as directory:
                (copy := Path(directory, path.name)).write_bytes(file.read(MAX_BYTES + 1))
                return read_sheet(copy, sheet_name, is_table, use_codes, **vars(decoder))
        is_gzipped = file.read(2) == _GZIP_MAGIC
    try:
        sheet = _dispatch_reader(path, is_gzipped, sheet_name, is_table, use_codes or {}, decoder)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise build_error("damaged_file", file=path.name, format="gzip", cause=str(error)) from None
    if not len(sheet.grid):
        source = path.name if sheet_name is None else repr(sheet_name)
        raise build_error("empty_file", source=source)
    return sheet


def _dispatch_reader(
    path: Path,
    is_gzipped: bool,
    sheet_name: str | None,
    is_table: TablePredicate,
    use_codes: Mapping[str, bool],
    decoder: Decoder,
) -> RawSheet:
    with gzip.open(path) if is_gzipped else path.open("rb") as file:
        prefix = file.read(512)
        file.seek(0)
        for signature, (kind, remedy) in _UNSUPPORTED_FORMATS.items():
            if re.match(signature, prefix, re.DOTALL):
                raise build_error("unsupported_format", file=path.name, format=kind, remedy=remedy)
        typed_format = next((n for n, magic in _TYPED_FORMATS.items() if magic.match(prefix)), None)
        if typed_format is None and not prefix.startswith((_ZIP_MAGIC, _GZIP_MAGIC)):
            return read_text(file, is_table, decoder)  # type: ignore[arg-type]
    if is_gzipped:
        raise build_error("gzipped_binary", file=path.name)
    if typed_format == "Parquet":
        return read_parquet(path)
    if typed_format is not None:
        return read_stata_or_spss(path, typed_format, use_codes, decoder)
    return read_workbook(path, sheet_name, is_table)
