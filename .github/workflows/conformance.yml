name: conformance

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  backend:
    name: ${{ matrix.backend }} ${{ matrix.shard }} on ${{ matrix.os || 'ubuntu-24.04' }}
    runs-on: ${{ matrix.os || 'ubuntu-24.04' }}
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        include:
          - { backend: portable, extras: test, run: operators patterns -b portable }
          - { backend: xnnpack, extras: test, run: operators patterns -b xnnpack, shard: 1/2 }
          - { backend: xnnpack, extras: test, run: operators patterns -b xnnpack, shard: 2/2 }
          - { backend: xnnpack models, extras: models, run: models -l xnnpack }
          - { backend: openvino, extras: openvino, run: operators -b openvino }
          - { backend: qualcomm, extras: qnn, run: operators -b qualcomm }
          - { backend: vulkan, extras: test, run: operators -b vulkan }
          # VGF needs lavapipe, which `tools/bazel test //backends/arm:conformance` installs.
          - { backend: arm, extras: arm, run: operators -l arm_tosa_fp arm_tosa_int arm_ethos_u55 arm_ethos_u85 }
          - { backend: recipes, extras: "coreml,models,qnn", run: recipes }
          - { backend: coreml, extras: coreml, run: operators -b coreml }
          # There Core ML really runs. Until a Mac's overlay is recorded, this job reports differences.
          - { backend: coreml, extras: coreml, run: operators -l coreml coreml_fp32 --tier smoke, os: macos-15 }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install the release that the baselines are of
        run: pip install ".[$EXTRAS]" executorch==1.6.0
        env:
          EXTRAS: ${{ matrix.extras }}
      - name: Run, and gate on the baselines
        run: |
          read -ra selection <<<"$SELECTION"
          etconform run "${selection[@]}" --shard "$SHARD" --results "results-$JOB.jsonl"
        env:
          SELECTION: ${{ matrix.run }}
          SHARD: ${{ matrix.shard || '1/1' }}
          JOB: ${{ strategy.job-index }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: results-${{ strategy.job-index }}
          path: results-*.jsonl
          if-no-files-found: error

  report:
    needs: backend
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install without torch, which reports do not need
        run: pip install --no-deps . && pip install cloudpickle numpy psutil tqdm
      - uses: actions/download-artifact@v4
        with:
          pattern: results-*
          merge-multiple: true
      - run: etconform report results-*.jsonl --html report.html --markdown "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report
          path: report.html
