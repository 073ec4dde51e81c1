"""Tests that the generated blocks of the README and the docs match the stored benchmark results."""

from pathlib import Path

import pytest


@pytest.fixture
def report(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    from benchmarks import report

    return report


def test_generated_blocks_match_stored_results(report):
    for path, text in report.render_pages().items():
        assert path.read_text(encoding="utf-8") == text, "Run: python -m benchmarks docs --out ."


def test_format_number_keeps_three_significant_digits(report):
    values = [1234567.0, 99.96, 12.34, 0.97891, -0.002, 0.0]
    expected = ["1,230,000", "100", "12.3", "0.9789", "-0.002", "0"]
    assert [report.format_number(value) for value in values] == expected
