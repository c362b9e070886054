# For .github/workflows/. Each week it opens a pull request with the newest versions at which
# every model still matches. Let Actions create pull requests, in the repository's settings.
name: Upgrade

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency: crossload-upgrade

jobs:
  # This job runs new releases' code, so its token cannot write.
  search:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          lfs: true
          persist-credentials: false
      # Fill in: the repository that holds your copy of crossload.
      - id: crossload
        uses: YOUR-ORG/crossload@main
        with:
          command: upgrade
          artifact-name: ""
      # This is for a uv.lock. The log above has the command for Poetry or for pip.
      # With <=, as a lock also covers older Pythons, which a release may have dropped.
      - name: Apply the versions
        env:
          FOUND: ${{ steps.crossload.outputs.reports }}
        run: |
          grep -oE '^[A-Za-z0-9._-]+==[^ ;]+' "$FOUND/constraints.txt" |
            sed 's/==/<=/; s/^/--upgrade-package=/' |
            xargs -r "$RUNNER_TEMP/crossload-venv/bin/uv" lock
          mkdir "$RUNNER_TEMP/proposal"
          cp uv.lock "$FOUND/summary.md" "$RUNNER_TEMP/proposal"
      - uses: actions/upload-artifact@v6
        with:
          name: proposal
          path: ${{ runner.temp }}/proposal

  propose:
    needs: search
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v7
        with:
          name: proposal
          path: ${{ runner.temp }}/proposal
      - name: Open the pull request, or bring it up to date
        env:
          GH_TOKEN: ${{ github.token }}
          BRANCH: crossload/upgrade
          TITLE: Upgrade to the newest versions at which every model matches
        run: |
          cp "$RUNNER_TEMP/proposal/uv.lock" uv.lock
          if git diff --quiet; then exit 0; fi
          git -c user.name="github-actions[bot]" \
            -c user.email="github-actions[bot]@users.noreply.github.com" commit -m "$TITLE" uv.lock
          git push --force origin "HEAD:refs/heads/$BRANCH"
          body="$RUNNER_TEMP/proposal/summary.md"
          if [ -n "$(gh pr list --head "$BRANCH" --json number --jq '.[].number')" ]; then
            gh pr edit "$BRANCH" --body-file "$body"
          else
            gh pr create --head "$BRANCH" --title "$TITLE" --body-file "$body"
          fi
