# A tag such as v0.1.0 makes a draft release. Started by hand, this only builds.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  platform:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Linux, since the libraries need the glibc that they were built with.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/tools
      - run: scripts/release/build dist
      - run: scripts/release/try-installs dist release archive wheel npm npm-global npx
      - name: Keep one copy of the npm package that all platforms share
        if: matrix.runner != 'ubuntu-22.04'
        run: rm "dist/seamgate-$(scripts/release/version).tgz"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist

  sources:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/tools
      - if: github.ref_type == 'tag'
        run: scripts/release/version "$GITHUB_REF_NAME"
      - run: scripts/release/sources dist
      - run: scripts/release/try-installs dist dev crate sdist cargo-git pip-git
      - uses: actions/upload-artifact@v4
        with:
          name: sources
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: [platform, sources]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: scripts/release/checksums dist
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}
