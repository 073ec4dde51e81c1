# Recompute every experiment from freshly downloaded data, and compare with the stored results.
name: Full run

on:
  schedule:
    - cron: "17 3 1 * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  recompute:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
          cache: pip
          cache-dependency-path: requirements-lock.txt
      - run: make compare
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: full-run
          path: out/full
