name: crossload
description: Fail a pull request after which a saved model no longer loads, or gives other answers.

inputs:
  matrix:
    description: The matrix, from the working directory.
    default: matrix.yaml
  working-directory:
    description: The folder to run in.
    default: .
  base:
    description: The branch that the matrix's `ref` names. It is fetched. Empty for none.
    default: ${{ github.event.repository.default_branch }}
  command:
    description: "`run` for the gate, or `upgrade`."
    default: run
  arguments:
    description: More of the command's options, such as `--max-slowdown 1.25`, quoted as in a shell.
    default: ""
  artifact-name:
    description: The name under which the reports are uploaded. Empty to upload nothing.
    default: crossload-reports

outputs:
  reports:
    description: The folder with summary.md, and for `upgrade` with constraints.txt.
    value: ${{ steps.crossload.outputs.reports }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install crossload
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/crossload-venv"
        "$RUNNER_TEMP/crossload-venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    - name: Fetch the base branch
      if: inputs.base != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BASE: ${{ inputs.base }}
        GIT_TERMINAL_PROMPT: "0"
      run: |
        remote="refs/remotes/origin/$BASE"
        depth=()
        if [ "$(git rev-parse --is-shallow-repository)" = true ]; then depth=(--depth=1); fi
        # A checkout that kept no credentials cannot fetch, and may have the branch already.
        if ! git fetch --quiet --no-tags "${depth[@]}" origin "+refs/heads/$BASE:$remote" &&
          ! git show-ref --quiet --verify "$remote"; then
          echo "::error::The base branch cannot be fetched. Check out with fetch-depth: 0."
          exit 1
        fi
        # The matrix may name it without its remote.
        if [ "$(git branch --show-current)" != "$BASE" ]; then
          git update-ref "refs/heads/$BASE" "$remote"
        fi
    - id: crossload
      name: Run the models
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        COMMAND: ${{ inputs.command }}
        MATRIX: ${{ inputs.matrix }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        # Outside the checkout, so that no later step commits or archives the input rows in it.
        artifacts="$(mktemp -d "$RUNNER_TEMP/crossload-XXXXXX")"
        if [ "$COMMAND" = upgrade ]; then reports=upgrade; else reports=reports; fi
        echo "reports=$artifacts/$reports" >> "$GITHUB_OUTPUT"
        # xargs splits at spaces, heeds quotes, and expands nothing.
        printf '%s' "$ARGUMENTS" | xargs -r printf '%s\0' > "$artifacts/arguments"
        mapfile -d '' more < "$artifacts/arguments"
        "$RUNNER_TEMP/crossload-venv/bin/crossload" "$COMMAND" \
          --file="$MATRIX" --artifacts="$artifacts" "${more[@]}"
    # A comment on the pull request would need a token that can write.
    - name: Summarise
      if: ${{ !cancelled() && steps.crossload.outputs.reports != '' }}
      shell: bash
      env:
        REPORTS: ${{ steps.crossload.outputs.reports }}
      run: |
        if [ -f "$REPORTS/summary.md" ]; then
          cat "$REPORTS/summary.md"
        else
          echo "### crossload: no answer. The log says why."
        fi >> "$GITHUB_STEP_SUMMARY"
    - uses: actions/upload-artifact@v6
      if: ${{ !cancelled() && steps.crossload.outputs.reports != '' && inputs.artifact-name != '' }}
      with:
        name: ${{ inputs.artifact-name }}
        if-no-files-found: ignore
        path: |
          ${{ steps.crossload.outputs.reports }}/summary.md
          ${{ steps.crossload.outputs.reports }}/constraints.txt
          ${{ steps.crossload.outputs.reports }}/results.json
          ${{ steps.crossload.outputs.reports }}/junit.xml
          ${{ steps.crossload.outputs.reports }}/*.html
          ${{ steps.crossload.outputs.reports }}/report.css
