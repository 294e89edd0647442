# Runs every check on each change, and each week the tests of components on the newest `pulumi`.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "23 5 * * 1"

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # A benchmark builds with an earlier release.
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-go@v6 # The tests build the Pulumi CLI.
        with:
          go-version-file: engine/cli/go.mod
          cache-dependency-path: engine/*/go.sum
      - uses: mamba-org/setup-micromamba@v2 # The tests install servers.
        if: github.event_name != 'schedule'
      - run: .ci/run
        if: github.event_name != 'schedule'
      - run: scripts/compatibility python newest --all tests/sdk/components
        if: github.event_name == 'schedule'
