# Retrains on the team's votes, and stores a model that passes the gate in refs/cupper/models, where reviews find it.
name: Cupper retraining

on:
  schedule:
    - cron: "17 3 * * 0"
  workflow_dispatch:

permissions: {}

concurrency:
  group: cupper-retraining

jobs:
  retrain:
    name: Retrain
    # Training runs here, even where reviews use an endpoint. For all but the smallest models, name a GPU runner.
    runs-on: ubuntu-latest
    timeout-minutes: 360
    permissions:
      contents: write # to store the model
      pull-requests: read # for the comments and what became of them
      issues: read # for votes on comments outside a thread
    steps:
      - uses: OWNER/cupper@0000000000000000000000000000000000000000
        with:
          endpoint: ${{ vars.CUPPER_ENDPOINT }}
          api-key: ${{ secrets.CUPPER_API_KEY }}
          model: ${{ vars.CUPPER_MODEL }}
          learn: "120" # a workflow's token has 1,000 requests an hour
        env:
          CUPPER_RETRAIN_OPTIONS: ${{ vars.CUPPER_RETRAIN_OPTIONS }}
