name: Causal audit
description: Hold models to their causal DAGs, with annotations, a job summary and the report as an artifact.

inputs:
  models:
    description: Model files or folders, one to a line. By default, all with `dag`, and otherwise those that [tool.auditor] names.
    default: ""
  dag:
    description: The DAG. By default, the one that [tool.auditor] pairs with each model.
    default: ""
  base:
    description: The revision to compare with, so that only new findings fail. Empty for none.
    default: ${{ github.event.pull_request.base.sha }}
  fit:
    description: '"false" gives the verdicts without the numbers.'
    default: "true"
  working-directory:
    description: The folder to audit from.
    default: .
  artifact:
    description: The name of the artifact that holds the report. Empty for none.
    default: causal-audit

outputs:
  status:
    description: 0 if the audit passed, 1 if it found an error, 2 if it could not audit.
    value: ${{ steps.audit.outputs.status }}

runs:
  using: composite
  steps:
    - name: Install
      shell: bash
      # -I keeps a pull request's own venv.py or pip.py from being imported.
      run: |
        python3 -I -m venv "$RUNNER_TEMP/auditor"
        "$RUNNER_TEMP/auditor/bin/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"

    - name: Audit
      id: audit
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        MODELS: ${{ inputs.models }}
        DAG: ${{ inputs.dag }}
        BASE: ${{ inputs.base }}
        FIT: ${{ inputs.fit }}
      run: |
        arguments=(--format github "--summary=$GITHUB_STEP_SUMMARY" "--report=$RUNNER_TEMP/causal-audit.html")
        if [ -n "$DAG" ]; then arguments+=("--dag=$DAG"); fi
        if [ "$FIT" = false ]; then arguments+=(--no-fit); fi
        if [ -n "$BASE" ]; then
          if ! git rev-parse --verify --quiet --end-of-options "$BASE^{commit}" >/dev/null; then
            git fetch --quiet --no-tags --depth=1 --end-of-options origin "${BASE#origin/}"
            BASE=$(git rev-parse FETCH_HEAD)
          fi
          # The audit compares with the merge base, which a shallow checkout may lack.
          for depth in --depth=100 --unshallow; do
            if [ "$(git rev-parse --is-shallow-repository)" = true ] && ! git merge-base -- "$BASE" HEAD >/dev/null; then
              git fetch --quiet --no-tags "$depth" origin "$(git rev-parse "$BASE^{commit}")" "$(git rev-parse HEAD)" || break
            fi
          done
          git submodule --quiet foreach --recursive 'git fetch --quiet --no-tags --unshallow 2>/dev/null || true'
          arguments+=("--base=$BASE")
        fi
        while IFS= read -r model; do
          case "$model" in "") ;; -*) arguments+=("./$model") ;; *) arguments+=("$model") ;; esac
        done <<<"${MODELS:-${DAG:+.}}"
        status=0
        "$RUNNER_TEMP/auditor/bin/audit" "${arguments[@]}" || status=$?
        echo "status=$status" >>"$GITHUB_OUTPUT"
        exit "$status"

    - name: Keep the report
      if: ${{ !cancelled() && inputs.artifact != '' }}
      uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
      with:
        name: ${{ inputs.artifact }}
        path: ${{ runner.temp }}/causal-audit.html
        if-no-files-found: ignore
