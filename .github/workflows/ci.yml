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

jobs:
  check:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm  # .ci/run installs Debian packages as root
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
