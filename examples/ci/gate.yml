# For .github/workflows/. It uses no secret and writes nothing, so it runs for Dependabot too.
name: Models

on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          lfs: true
          persist-credentials: false
      # Fill in: the repository that holds your copy of crossload.
      - uses: YOUR-ORG/crossload@main
