name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

env:
  CARGO_INCREMENTAL: "0"
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      # The oldest versions that the README promises.
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - uses: actions/setup-node@v6
        with:
          node-version: "20.19"
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: Swatinem/rust-cache@v2
      - name: Let the fault tests trace the server and mount a small disk
        run: |
          sudo apt-get update && sudo apt-get install --yes strace
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: scripts/test
      - run: cargo package --locked --package wakeline-sdk
