# The tests that are too long for the gate, each night and on request.
name: Slow tests

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: slow-tests

jobs:
  slow-tests:
    name: Slow tests
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: read
    steps:
      - name: Fetch the repository
        env:
          GH_TOKEN: ${{ github.token }}
        # With its history, as the test of upgrading installs from it.
        run: gh repo clone "$GITHUB_REPOSITORY" . -- --branch "$GITHUB_REF_NAME"

      - name: Let bubblewrap make namespaces
        run: sudo sysctl --quiet --write kernel.apparmor_restrict_unprivileged_userns=0

      - name: Run the slow tests
        run: scripts/test-slow -q
