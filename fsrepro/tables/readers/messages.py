"""The message templates of file formats and layouts."""

from fsrepro._utils.diagnostics import register_templates
from fsrepro.tables.messages import Templates

_NOTES: Templates = {
    "leading_comments_skipped": "Skipped the lines that start with # above the table.",
    "encoding_used": (
        "The file is not UTF-8, and was read as {encoding}.",
        "If letters look wrong, use {option:encoding=NAME}.",
    ),
    "comments_skipped": "Skipped the comment on line {lines:list}.",
    "header_line": "The column names were read from line {line}.",
    "repeated_header_skipped": "Skipped the header where it is repeated, on line {lines:list}.",
    "footer_skipped": "Skipped line {line}, which is not a record.",
    "row_names": "Read the first cell of each line as a row name, as R writes them.",
    "sheet_chosen": "Read the sheet {sheet!r}.",
    "hidden_rows": "Also read the hidden or filtered rows, on line {lines:list}.",
    "hidden_columns": "Also read the hidden columns {letters:list}.",
    "merged_cells_filled": "Gave each row of the merged cells {ranges:list3} their value.",
    "nested_columns_skipped": "Left out {columns:list}, whose cells hold lists, records or bytes.",
    "pandas_index": "Read the index that pandas saved as the first column.",
    "declared_missing": (
        "Read the values that the file declares missing as missing, in {columns:list20}."
    ),
    "nonresponse_codes": (
        "Read codes with labels such as 'refused' or 'unknown' as missing, in {columns:list20}."
    ),
    "value_labels_used": "Read the value labels of {columns:list20} in place of their codes.",
    "value_labels_ignored": "Read {columns:list20} as numbers, without their value labels.",
}

_ERRORS: Templates = {
    "limit_exceeded": (
        "The table has more than {limit:,} {unit}, which is the limit. Use a subset of it, or call "
        "fsrepro.assess from Python, which has no limit."
    ),
    "unsupported_format": "{file} is {format}. {remedy}.",
    "gzipped_binary": "{file} is gzipped, but is not a text table. Decompress it.",
    "damaged_file": (
        "{file} is a damaged or incomplete {format} file, or uses an unsupported feature ({cause})."
    ),
    "unreadable_column": "The column {column!r}, of type {dtype}, cannot be read ({cause}).",
    "unknown_encoding": "{encoding!r} is not a supported encoding, such as 'utf-8' or 'cp1252'.",
    "undecodable_line": (
        "Line {line} is not valid {encoding}.",
        "Save the file as UTF-8, or use {option:encoding=NAME}.",
    ),
    "undecodable_file": (
        "{file} has text that is not valid {encoding}.",
        "Save it as Unicode, or use {option:encoding=NAME}.",
    ),
    "missing_extra": (
        "{file} was saved by {format}. To read it, install the extra: "
        "pip install 'fsrepro[{extra}]'"
    ),
    "empty_file": "{source} is empty.",
    "nul_bytes": (
        "The file contains NUL bytes, so it is not a text, xlsx, Parquet, Stata or SPSS table. "
        "Save it in one of those formats."
    ),
    "malformed_csv": "Line {line} has an unbalanced quote or an overlong cell ({cause}).",
    "damaged_workbook": (
        "The file is damaged, or is not an xlsx workbook ({cause}). If it is an .ods, an .xlsb or "
        "a zipped table, save it as xlsx or as CSV UTF-8."
    ),
    "chart_sheet": "The sheet {sheet!r} is a chart, and has no cells.",
    "no_worksheet": "The workbook has no worksheet.",
    "ambiguous_sheet": "The sheets {sheets:list} could each contain the table. Name the sheet.",
    "no_rows": "There are no rows below the header on line {line}.",
    "duplicate_columns": (
        "The header on line {line} repeats {columns:list}. Give each column a unique name, on one "
        "line above the data."
    ),
    "ambiguous_row_names": (
        "Every line has {width} cells, but the header has {header_width}. If the first column "
        "holds row names, give it a name. Otherwise look for a decimal comma."
    ),
    "row_width_mismatch": (
        "Line {line} has {width} cells, but the header has {header_width}. Look for a missing "
        "separator, or for one inside an unquoted value."
    ),
    "merged_across_columns": (
        "The cells {range} are merged across the columns {columns:list}, so their value may belong "
        "to one column or to all. Unmerge them, or delete the row."
    ),
}

register_templates(_NOTES | _ERRORS)
