name: model gate

on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # for --against
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # Your own pinned requirements, with featbench among them as a wheel or a git URL.
      - run: pip install -r requirements.txt
      # Fetch your tables and saved models here, if git does not hold them.
      - name: Hold each model to the baseline
        id: baseline
        run: featbench check baseline.json --markdown "$GITHUB_STEP_SUMMARY"
      - name: Find the package and release to blame
        if: failure() && steps.baseline.outcome == 'failure'
        run: featbench scan baseline.json --markdown "$GITHUB_STEP_SUMMARY"
      # Or, with no baseline to keep up:
      # - run: featbench check --against "origin/$GITHUB_BASE_REF" --markdown "$GITHUB_STEP_SUMMARY"
