"""Decode text, and name any encoding other than UTF-8 in a note."""

import codecs
from dataclasses import dataclass

lazy from ftfy import guess_bytes

from fsrepro._utils.diagnostics import Diagnostic
from fsrepro.tables.messages import build_diagnostic, build_error


@dataclass(frozen=True)
class Decoder:
    """Decodes with `encoding`, or by default as `ftfy.guess_bytes` does.

    `legacy_encoding`, that of a model's training file, replaces a guess other than Unicode.
    """

    encoding: str | None = None
    legacy_encoding: str | None = None

    def decode_bytes(self, data: bytes) -> tuple[str, str]:
        """Return the text without a byte order mark, and its encoding."""
        if (encoding := self.encoding) is None:
            text, guess = guess_bytes(data)
            if guess.startswith("utf") or self.legacy_encoding is None:
                name = guess.removeprefix("sloppy-").removesuffix("-variants")
                return text.removeprefix("\ufeff"), name
            encoding = self.legacy_encoding
        try:
            return data.decode(encoding).removeprefix("\ufeff"), encoding
        except UnicodeDecodeError as error:
            line = len((data[: error.start].decode(encoding) + ".").encode().splitlines())
            raise build_error("undecodable_line", line=line, encoding=encoding) from None


def normalize_encoding(encoding: str | None) -> str | None:
    """Return Python's name for `encoding`, or raise an error if it is not a text encoding."""
    if encoding is None:
        return None
    try:
        "a".encode(encoding)
    except LookupError, TypeError, ValueError:
        raise build_error("unknown_encoding", encoding=encoding) from None
    return codecs.lookup(encoding).name


def describe_encoding(encoding: str) -> list[Diagnostic]:
    """Return a note that names `encoding`, unless it is UTF-8."""
    is_utf8 = encoding.lower().startswith("utf-8")
    return [] if is_utf8 else [build_diagnostic("encoding_used", encoding=encoding)]
