name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/tools
      - name: Let bubblewrap make its namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/bin/cargo-nextest
            ~/.cargo/registry
            .cache/cargo-deny-*
            target
          key: test-${{ hashFiles('Cargo.lock') }}
          restore-keys: test-
      - run: .ci/run
