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
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # Your own pinned requirements, with featbench among them as a wheel or a git URL.
      - run: pip install -r requirements.txt
      - run: featbench check baseline.json --markdown "$GITHUB_STEP_SUMMARY"
