name: model gate

on: pull_request

permissions: {}

# A newer push stops the older run, whose comment would otherwise come last.
concurrency:
  group: model-gate-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # for --against
          submodules: recursive
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # Your own pinned requirements, with featbench among them as a wheel or a git URL.
      - run: pip install -r requirements.txt
      - run: mkdir "$RUNNER_TEMP/gate"
      # Fetch your tables and saved models here, if git does not hold them.
      - name: Hold each model to the baseline
        id: check
        run: featbench check baseline.json --markdown "$RUNNER_TEMP/gate/check.md"
      # Or, with no baseline to keep up, and without the scan:
      # run: featbench check --against "origin/$GITHUB_BASE_REF" --markdown "$RUNNER_TEMP/gate/check.md"
      - name: Find the package and release to blame
        if: failure() && steps.check.outcome == 'failure'
        # It ends at once, with exit code 0, if no package has moved. That is not worth a comment.
        run: |
          if featbench scan baseline.json --markdown "$RUNNER_TEMP/gate/scan.md"; then
            rm "$RUNNER_TEMP/gate/scan.md"
          fi
      - name: Show the summary
        if: always() && steps.check.outcome != 'skipped'
        run: sed -s '$G' "$RUNNER_TEMP"/gate/*.md | tee "$RUNNER_TEMP/summary.md" >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always() && steps.check.outcome != 'skipped'
        with:
          name: model-gate
          path: ${{ runner.temp }}/summary.md
          overwrite: true
          retention-days: 1

  # A job of its own, so that the pull request's code never runs beside a token that can write.
  comment:
    needs: gate
    # A fork's token cannot comment. Its summary is on the run's page.
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v5
        continue-on-error: true # there is none if the gate could not start
        with:
          name: model-gate
      - name: Keep one comment up to date
        env:
          GH_TOKEN: ${{ github.token }}
          ISSUES: repos/${{ github.repository }}/issues
          NUMBER: ${{ github.event.pull_request.number }}
          MARK: <!-- featbench gate -->
        run: |
          [ -s summary.md ] || echo "The model gate did not run. See the log." >summary.md
          # A comment holds at most 65,536 characters.
          { echo "$MARK"; head -c 60000 summary.md; } >comment.md
          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARK))) | .id'
          ids=$(gh api --paginate "$ISSUES/$NUMBER/comments" --jq "$ours")
          if [ -n "$ids" ]; then
            gh api --silent --method PATCH "$ISSUES/comments/${ids%%$'\n'*}" --field body=@comment.md
          else
            gh api --silent "$ISSUES/$NUMBER/comments" --field body=@comment.md
          fi
