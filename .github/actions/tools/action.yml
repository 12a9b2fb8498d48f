name: Tools
description: Installs the Rust that Cargo.toml names, Python and Node.

runs:
  using: composite
  steps:
    - shell: bash
      run: |
        version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
        rustup toolchain install "$version" --profile minimal --component clippy,rustfmt
        rustup default "$version"
    - uses: actions/setup-python@v6
      with:
        python-version: "3.11"
    - uses: actions/setup-node@v5
      with:
        node-version: 22
        package-manager-cache: false
