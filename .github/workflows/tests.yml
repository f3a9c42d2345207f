name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: python:3.11-trixie
      # bubblewrap needs to create namespaces.
      options: --privileged --init
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Run every check
        run: |
          git config --global --add safe.directory "$PWD"
          .ci/run

  others:
    strategy:
      fail-fast: false
      matrix:
        system: [macos-15, windows-2025]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - name: Keep line ends as they are committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install
        shell: bash
        run: |
          python -m venv .venv
          bin=$(echo .venv/[bS]*)
          "$bin/python" -m pip install --editable ".[dev,otel]"
          echo "$GITHUB_WORKSPACE/$bin" >> "$GITHUB_PATH"
      - name: Run the tests whose needs this system meets
        env:
          PYTHONUTF8: "1"
        run: pytest --numprocesses auto --dist loadgroup -m "not editor"
