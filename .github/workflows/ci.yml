name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

env:
  # For the tests' own files. rematch runs with -I, which ignores it, and so meets each system's real default.
  PYTHONUTF8: "1"

jobs:
  nox:
    name: ${{ matrix.sessions }} on ${{ matrix.os }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: ubuntu-latest, python: "3.11", sessions: lint types tests reliability routes}
          - {os: ubuntu-latest, python: "3.13", sessions: tests}
          - {os: macos-latest, python: "3.13", sessions: tests routes}
          - {os: windows-latest, python: "3.13", sessions: types tests routes}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          fetch-depth: 0 # the upgrade tests install the first release
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - run: python -m pip install nox
      - run: nox -s ${{ matrix.sessions }}

  # The real, pinned hosts on a scripted model. They are driven through tmux, which Windows lacks.
  hosts:
    name: hosts on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: ubuntu-latest, tmux: sudo apt-get update -q && sudo apt-get install -qy tmux}
          - {os: macos-latest, tmux: brew install tmux}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          fetch-depth: 0 # the upgrade tests install the first release
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - uses: actions/setup-node@v4
        with:
          node-version: "22"
      - run: ${{ matrix.tmux }}
      - run: python -m pip install nox
      - run: nox -s hosts
