name: Release

on:
  push:
    tags: ["v[0-9]*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # maturin audits the module but not saf's programs, so the tag names the runner's own glibc.
          - { name: linux-x86_64, os: ubuntu-22.04, maturin: --compatibility manylinux_2_35 }
          - { name: linux-aarch64, os: ubuntu-22.04-arm, maturin: --compatibility manylinux_2_35 }
          - { name: macos-aarch64, os: macos-15 }
          - { name: macos-x86_64, os: macos-15-intel }
          - { name: windows-x86_64, os: windows-2025 }
          - { name: sdist, os: ubuntu-24.04 }
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      # Plain `maturin build` would leave the saf binary out.
      - name: Build the wheel
        if: matrix.name != 'sdist'
        env:
          BUILD_ARGS: ${{ matrix.maturin }}
        run: python -m pip wheel . --no-deps --wheel-dir "$RUNNER_TEMP/dist" --config-settings "maturin.build-args=$BUILD_ARGS"
      - name: Build the sdist
        if: matrix.name == 'sdist'
        run: |
          python -m pip install build
          python -m build --sdist --outdir "$RUNNER_TEMP/dist"
      - name: Install it outside the checkout, and try it
        working-directory: ${{ runner.temp }}
        run: |
          python -m pip install dist/*
          saf demo
          from_binary=$(echo '{"b": 1.0, "a": []}' | saf canon --digest)
          from_module=$(python -c 'import safrs_canon; print(safrs_canon.digest_canonical({"a": [], "b": 1}), end="")')
          test "$from_binary" = "$from_module"
          if [ "$GITHUB_REF_TYPE" = tag ]; then test "$(saf --version)" = "saf ${GITHUB_REF_NAME#v}"; fi
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: ${{ matrix.name }}
          path: ${{ runner.temp }}/dist
          if-no-files-found: error

  draft-release:
    needs: build
    if: github.event_name == 'push' && github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
