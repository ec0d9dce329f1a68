# A tag such as v0.1.0 makes a draft release, for a maintainer to read and publish.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  archive:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    # The binary needs the glibc that it was built on or a later one, and this is older than the runner's.
    container: rust:1.95-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: "24"
      - run: scripts/release
      # The pattern matches only if the tag is the version in Cargo.toml.
      - run: scripts/test-archive target/dist/wakeline-"${GITHUB_REF_NAME#v}"-*.tar.gz
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.runner }}
          path: target/dist

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: docker build --tag wakeline .
      - run: docker run --detach --name wakeline wakeline
      - name: Wait until it is healthy
        timeout-minutes: 2
        run: until [ "$(docker inspect --format '{{.State.Health.Status}}' wakeline)" = healthy ]; do sleep 2; done

  draft:
    needs: [test, archive, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - name: Take this version's section of the changelog
        run: |
          awk -v version="${GITHUB_REF_NAME#v}" '/^## / { inside = $2 == version; next } inside' CHANGELOG.md >notes.md
          test -s notes.md
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --title "Wakeline $GITHUB_REF_NAME" --notes-file notes.md
        env:
          GH_TOKEN: ${{ github.token }}
