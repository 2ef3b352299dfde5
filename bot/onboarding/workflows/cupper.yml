# Reviews pull requests from this repository's own branches, and takes commands such as /fix.
# Cupper fetches the change itself and runs its code only in a sandbox, so nothing is checked out here.
name: Cupper

on: # zizmor: ignore[dangerous-triggers] /fix needs issue_comment; no step runs the change's code or text
  pull_request:
    types: [opened, reopened, ready_for_review, synchronize, unlabeled, edited]
  pull_request_review_comment:
    types: [created]
  issue_comment:
    types: [created]

permissions: {}

jobs:
  review:
    # Of the edits, only a new base is reviewed. A skipped job counts as passed, so it must not take this name.
    name: ${{ (github.event.action != 'edited' || github.event.changes.base) && 'Review' || 'No review' }}
    if: >-
      github.event_name == 'pull_request' && github.event.pull_request.head.repo.id == github.event.repository.id
      && (github.event.action != 'edited' || github.event.changes.base)
    # With no endpoint, the model runs here. A runner with an NVIDIA GPU is used to the full: name its label.
    runs-on: ubuntu-latest
    timeout-minutes: 45
    concurrency:
      group: cupper-${{ github.event.pull_request.number }}
      cancel-in-progress: ${{ github.event.action == 'synchronize' }}
    permissions:
      contents: read # to fetch the change
      pull-requests: write # to post findings
      issues: read # a linked issue is part of the description
      checks: write # to say what was reviewed, and to remember it for the next push
    steps:
      - uses: OWNER/cupper@0000000000000000000000000000000000000000
        with:
          endpoint: ${{ vars.CUPPER_ENDPOINT }}
          api-key: ${{ secrets.CUPPER_API_KEY }}
          model: ${{ vars.CUPPER_MODEL }}
          private-registries: ${{ secrets.CUPPER_PRIVATE_REGISTRIES }}

  command:
    name: Command
    # This only spares runners. Cupper itself parses the comment and checks its writer's permission.
    if: >-
      github.event.comment && github.event.comment.user.type != 'Bot'
      && (github.event.issue.pull_request || github.event.pull_request.head.repo.id == github.event.repository.id)
      && (contains(github.event.comment.body, '/fix') || contains(github.event.comment.body, '/review')
      || contains(github.event.comment.body, '/dismiss') || contains(github.event.comment.body, '/pause')
      || contains(github.event.comment.body, '/resume') || contains(github.event.comment.body, '/cupper'))
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: write # to push a fix
      pull-requests: write # to answer
      issues: read # for linked issues
      checks: write # for /review
    steps:
      - uses: OWNER/cupper@0000000000000000000000000000000000000000
        with:
          endpoint: ${{ vars.CUPPER_ENDPOINT }}
          api-key: ${{ secrets.CUPPER_API_KEY }}
          model: ${{ vars.CUPPER_MODEL }}
          private-registries: ${{ secrets.CUPPER_PRIVATE_REGISTRIES }}
