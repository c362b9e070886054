# For .github/workflows/. It uses no secret and writes nothing, so it runs for Dependabot too.
name: Models

on:
  pull_request:
    paths: [uv.lock, matrix.yaml, "models/**", "**.py"]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # For `ref: origin/main`.
          lfs: true
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install crossload, which this file names by a path or a git URL
        run: pip install -r ci-requirements.txt
      - name: Run the models in main's environment and in this branch's
        run: crossload run
      # A comment on the pull request would need a token that can write.
      - name: Summarise
        if: ${{ !cancelled() && hashFiles('artifacts/reports/summary.md') != '' }}
        run: cat artifacts/reports/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: crossload-reports
          path: artifacts/reports
