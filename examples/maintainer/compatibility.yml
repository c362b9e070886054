# For .github/workflows/, with matrix.yaml and images/ at the top of the repository.
name: Compatibility

on:
  pull_request:
  schedule:
    - cron: "23 3 * * *"

permissions:
  contents: read

jobs:
  last-releases:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # Fill in: your own build, or the download of a nightly. It must leave one wheel in dist/.
      - run: pip wheel --no-deps --wheel-dir dist .
      # Fill in: the repository that holds your copy of crossload.
      - run: pip install git+https://github.com/YOUR-ORG/crossload
      - id: run
        run: crossload run
      - name: Propose waivers
        if: ${{ failure() && steps.run.outcome == 'failure' }}
        run: |
          crossload accept --reason "Say why this break is meant."
          git diff matrix.yaml > accept.patch
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: compatibility
          path: |
            accept.patch
            artifacts/reports
