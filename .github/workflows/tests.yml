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
  suite:
    name: ${{ matrix.system }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11", "3.14"]
    env:
      PYTEST_ADDOPTS: -rfEs -o faulthandler_timeout=600 -o faulthandler_exit_on_timeout=true
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      # The scripts would otherwise choose among the runner's Pythons.
      - name: Make the environment
        run: python -m venv .venv
      - name: Run the README's commands
        if: runner.os != 'Windows'
        run: |
          scripts/kodine call list_files
          scripts/test
      - name: Run the README's commands on Windows
        if: runner.os == 'Windows'
        shell: cmd
        run: call scripts\kodine.cmd call list_files && call scripts\test.cmd

  alpine:
    name: Install on Alpine
    runs-on: ubuntu-latest
    container: python:3.12-alpine
    timeout-minutes: 15
    steps:
      - run: apk add git ripgrep
      - uses: actions/checkout@v5
      - name: Install without a compiler, and search
        run: scripts/kodine call search_files pattern=musl

  lint:
    name: Lint and wheels
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install uv
      - run: scripts/lint
      - run: .venv/bin/mypy --platform win32
      - run: .venv/bin/mypy --platform darwin
      - run: scripts/test -q -m outside tests/outside/test_wheels.py
