"""Timings and comparisons with the peers. Run them with ``make benchmark``."""
