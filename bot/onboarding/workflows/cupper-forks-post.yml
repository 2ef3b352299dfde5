# Posts what cupper-forks.yml found. It runs none of the fork's code, and checks the report as a stranger's.
name: Cupper posts for forks

on: # zizmor: ignore[dangerous-triggers] the only safe way to a token that can write, for a fork
  workflow_run:
    workflows: [Cupper for forks]
    types: [completed]

permissions: {}

jobs:
  post:
    name: Post
    if: >-
      github.event.workflow_run.head_repository.id != github.event.repository.id
      && github.event.workflow_run.conclusion != 'cancelled' && github.event.workflow_run.conclusion != 'skipped'
    runs-on: ubuntu-latest
    timeout-minutes: 15
    concurrency:
      group: cupper-post-${{ github.event.workflow_run.head_repository.id }}-${{ github.event.workflow_run.head_branch }}
    permissions:
      actions: read # to download the report
      contents: read # to check it against the commit
      pull-requests: write # to post findings
      checks: write # to say what was reviewed
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        continue-on-error: true # a draft, for one, leaves no report
        with:
          name: cupper-report
          path: ${{ runner.temp }}/cupper
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - uses: OWNER/cupper@0000000000000000000000000000000000000000
        with:
          report: ${{ runner.temp }}/cupper/report.json
