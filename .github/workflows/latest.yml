name: Newest hosts

# Hosts update themselves, so users run what the pinned tests have not seen.
on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  latest:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - uses: actions/setup-node@v4
        with:
          node-version: "24"
      - run: sudo apt-get update -q && sudo apt-get install -qy tmux
      - run: python -m pip install nox
      - run: nox -s latest
