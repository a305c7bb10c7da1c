# A tag such as v0.2.0 makes a draft release with all the packages.
name: release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - runner: ubuntu-24.04
            targets: x86_64-unknown-linux-gnu aarch64-unknown-linux-gnu
          - runner: macos-15
            targets: aarch64-apple-darwin x86_64-apple-darwin
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          rustup default 1.95.0
          rustup target add ${{ matrix.targets }}
      - name: Install the packaging tools
        if: runner.os == 'Linux'
        run: |
          packaging/tools "$RUNNER_TEMP/tools"
          echo "$RUNNER_TEMP/tools/bin" >>"$GITHUB_PATH"
      - run: packaging/build ${{ matrix.targets }}
      - name: Run the demo from the archive, which must have the tag's version
        env:
          TARGETS: ${{ matrix.targets }}
        run: |
          name=botcanary-${GITHUB_REF_NAME#v}-${TARGETS%% *}
          tar -xzf "target/packages/$name.tar.gz" -C "$RUNNER_TEMP"
          "$RUNNER_TEMP/$name/bin/botcanary" demo
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/packages/*
          if-no-files-found: error

  release:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum botcanary* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." botcanary* SHA256SUMS
