# Needs no secret: it runs a small embedded model. docs/gate.md shows how to point it at your own.
name: Drift gate

on:
  pull_request:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
      - name: Cache the model
        uses: actions/cache@v5
        with:
          path: ~/.cache/driftlab/models
          key: smollm2-135m-${{ hashFiles('harness/models/weights.py', 'harness/models/convert.py') }}
      - name: Install
        run: pip install ".[local]"
      # One call at a time, with no flash attention or prompt cache: the engine's own drift is switched off.
      - name: Ask each case 16 times
        run: >-
          driftlab run --task summary --only inheritance stock_options college_fund fee_complaint --model local:135m
          --concurrency 1 --no-flash-attention --no-prompt-cache --output evidence/trace.jsonl
      # The 135M model is too small to pick the right next step, so accuracy is reported and not judged.
      - name: Gate
        if: ${{ !cancelled() }}
        run: driftlab gate evidence/trace.jsonl --min-accuracy 0 --junit evidence/gate.xml
      - name: Report
        if: ${{ !cancelled() }}
        run: |
          driftlab report evidence/trace.jsonl --min-accuracy 0 --output evidence/report.html
          driftlab report evidence/trace.jsonl --min-accuracy 0 --output evidence/report.pdf
      - name: Upload the trace and the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: drift-evidence
          path: evidence/

  # Is the pull request's prompt no worse than main's? The verdict appears in the job summary.
  against-main:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.base_ref }}
          path: main
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
      - name: Install
        run: pip install ".[local]"
      - name: Ask main's task
        run: >-
          driftlab run --task main/prompts/templates.json:credit_risk --model local:135m --repeats 1
          --concurrency 1 --no-prompt-cache --output evidence/main.jsonl
      - name: Ask the pull request's task
        run: >-
          driftlab run --task prompts/templates.json:credit_risk --model local:135m --repeats 1
          --concurrency 1 --no-prompt-cache --output evidence/change.jsonl
      # Its 24 cases can clear no margin below 14 points. With hundreds, use 0.05 and add --stop-early to the run.
      - name: Gate
        run: driftlab gate evidence/change.jsonl --against evidence/main.jsonl --margin 0.15 --junit evidence/change.xml
