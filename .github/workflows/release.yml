# A tag such as v0.1.0 publishes the wheel and the image as files of a GitHub release.
name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

concurrency:
  group: release

jobs:
  release:
    name: Release
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: write # to make the release
    steps:
      - name: Fetch the tag
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh repo clone "$GITHUB_REPOSITORY" . -- --depth 1 --branch "$GITHUB_REF_NAME"

      - name: Build the wheel, and run it
        run: |
          python3 -m venv "$RUNNER_TEMP/clean"
          "$RUNNER_TEMP/clean/bin/pip" wheel --no-deps --wheel-dir dist .
          "$RUNNER_TEMP/clean/bin/pip" install dist/*.whl
          test "$("$RUNNER_TEMP/clean/bin/cupper" --version)" = "cupper ${GITHUB_REF_NAME#v}"

      - name: Build the image, and run it
        run: |
          docker build --tag "cupper:$GITHUB_REF_NAME" .
          docker run --rm "cupper:$GITHUB_REF_NAME" --version
          docker save "cupper:$GITHUB_REF_NAME" | gzip >"dist/cupper-$GITHUB_REF_NAME-image.tar.gz"
        shell: bash

      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
