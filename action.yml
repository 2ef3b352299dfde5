name: Cupper
description: Review a pull request, and offer or push a fix only when the repository's tests back it.
branding:
  icon: check-circle
  color: orange

inputs:
  endpoint:
    description: An OpenAI-style base URL ending in /v1. Without one, a model runs on the runner.
    default: ""
  api-key:
    description: The endpoint's key.
    default: ""
  model:
    description: The model's name. By default, the endpoint's first, or the best that fits the runner.
    default: ""
  github-token:
    description: The token that reads, comments and pushes.
    default: ${{ github.token }}
  private-registries:
    description: Registries and git hosts that need credentials, written as in CUPPER_PRIVATE_REGISTRIES.
    default: ""
  budget:
    description: Seconds after which a review stops and reports what it has found.
    default: "1800"
  fail-on:
    description: Fail the step if there is a finding that is `proven`, or `any` finding.
    default: ""
  report:
    description: A file that carries a fork's review from its pull_request run to a workflow_run that posts it.
    default: ""
  learn:
    description: How many recent pull requests to read the team's votes from, to filter an opinion or to retrain.
    default: "30"

outputs:
  status:
    description: complete, partial, failed or skipped.
    value: ${{ steps.cupper.outputs.status }}
  findings:
    description: The number of findings.
    value: ${{ steps.cupper.outputs.findings }}
  commit:
    description: The commit that /fix pushed, if any.
    value: ${{ steps.cupper.outputs.commit }}

runs:
  using: composite
  steps:
    - name: Install Cupper
      shell: bash
      env:
        ENDPOINT: ${{ inputs.endpoint }}
        REPORT: ${{ inputs.report }}
      run: |
        extras=local
        if [ -n "$ENDPOINT" ] || { [ -n "$REPORT" ] && [ "$GITHUB_EVENT_NAME" = workflow_run ]; }; then
          extras=none
        fi
        case $GITHUB_EVENT_NAME in schedule | workflow_dispatch) extras=train ;; esac
        sh "$GITHUB_ACTION_PATH/scripts/setup" "$extras"
        # Ubuntu 24.04 denies bubblewrap its namespaces. Only a runner that is thrown away is changed.
        if [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ] && [ -e /proc/sys/kernel/apparmor_restrict_unprivileged_userns ]; then
          sudo sysctl --quiet --write kernel.apparmor_restrict_unprivileged_userns=0
        fi

    - name: Run Cupper
      id: cupper
      shell: bash
      env:
        CUPPER_GITHUB_TOKEN: ${{ inputs.github-token }}
        ENDPOINT: ${{ inputs.endpoint }}
        API_KEY: ${{ inputs.api-key }}
        MODEL: ${{ inputs.model }}
        PRIVATE_REGISTRIES: ${{ inputs.private-registries }}
        BUDGET: ${{ inputs.budget }}
        FAIL_ON: ${{ inputs.fail-on }}
        LEARN: ${{ inputs.learn }}
        REPORT: ${{ inputs.report }}
      run: |
        export CUPPER_ENDPOINT="$ENDPOINT" CUPPER_API_KEY="$API_KEY" CUPPER_MODEL="$MODEL"
        export TMPDIR="${RUNNER_TEMP:-${TMPDIR:-/tmp}}" # a runner's /tmp may be memory
        export CUPPER_PRIVATE_REGISTRIES="${PRIVATE_REGISTRIES:-${CUPPER_PRIVATE_REGISTRIES:-}}"
        exec "$GITHUB_ACTION_PATH/.venv/bin/python" -I "$GITHUB_ACTION_PATH/.venv/bin/cupper" action \
          ${BUDGET:+"--budget=$BUDGET"} ${FAIL_ON:+"--fail-on=$FAIL_ON"} ${REPORT:+"--report=$REPORT"} \
          ${LEARN:+"--learn=$LEARN"}
