# Holds each pull request's memory system against the base branch's. It needs no key.
# Save it as .github/workflows/memory.yml, and set the three variables below.
name: Memory

on: pull_request

permissions:
  contents: read
  pull-requests: write

env:
  # Where you keep crossjudge, at one commit.
  CROSSJUDGE: git+https://github.com/OWNER/crossjudge@COMMIT
  DATASET: tests/histories.json
  SYSTEM: tests/adapter.py:MyMemory

jobs:
  compare:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0

      - name: Install crossjudge, apart from the project's own packages
        run: pipx install "$CROSSJUDGE"

      # Both sides are asked the change's questions, so the key has their hash.
      - name: Look for the base branch's run
        id: base
        uses: actions/cache/restore@v4
        with:
          path: runs/before
          key: memory-${{ github.event.pull_request.base.sha }}-${{ hashFiles(env.DATASET, '.github/workflows/memory.yml') }}

      # If the system needs packages, make each checkout an environment, and name it with --system-python.
      - name: Run the base branch
        if: steps.base.outputs.cache-hit != 'true'
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          git worktree add --detach "$RUNNER_TEMP/base" "$BASE"
          cd "$RUNNER_TEMP/base"
          crossjudge retrieve "$GITHUB_WORKSPACE/$DATASET" --system "$SYSTEM" --out "$GITHUB_WORKSPACE/runs/before"

      - name: Keep the base branch's run
        if: steps.base.outputs.cache-hit != 'true'
        uses: actions/cache/save@v4
        with:
          path: runs/before
          key: ${{ steps.base.outputs.cache-primary-key }}

      # A system that fails from the start stops its run with exit code 3, and the comment should say so.
      - name: Run the change
        run: crossjudge retrieve "$DATASET" --system "$SYSTEM" --out runs/after || test $? = 3

      - name: Compare them
        run: |
          crossjudge compare runs/before runs/after --fail-on-regression \
            --max-rise context=25 --max-rise latency=50 --out comment.md

      - name: Write the job's summary
        if: always() && hashFiles('comment.md') != ''
        run: cat comment.md >> "$GITHUB_STEP_SUMMARY"

      # The token of a pull request from a fork may not write.
      - name: Comment on the pull request
        if: always() && hashFiles('comment.md') != '' && github.event.pull_request.head.repo.full_name == github.repository
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --body-file comment.md --edit-last --create-if-none
