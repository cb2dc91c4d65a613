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
      - uses: actions/checkout@v7
      - uses: mamba-org/setup-micromamba@v3
      - run: .ci/run

  long_tests:
    if: ${{ github.event_name == 'schedule' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v7
      - uses: mamba-org/setup-micromamba@v3
      - run: tools/bazel test //tools:long_tests

  backend:
    name: ${{ matrix.backend }} ${{ matrix.shard }}
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        include:
          - { backend: portable, extras: test, run: operators patterns -b portable }
          - { backend: xnnpack, extras: test, run: operators patterns -b xnnpack, shard: 1/2 }
          - { backend: xnnpack, extras: test, run: operators patterns -b xnnpack, shard: 2/2 }
          - { backend: xnnpack arm64, extras: test, run: operators patterns -l xnnpack --processor cortex-a76 }
          - { backend: xnnpack models, extras: models, run: models -l xnnpack }
          - { backend: openvino, extras: openvino, run: operators -b openvino }
          - { backend: vendors int8 patterns, extras: "openvino,qnn", run: patterns -l openvino_int8 qnn_8a8w }
          - { backend: qualcomm, extras: qnn, run: operators -b qualcomm }
          # VGF needs lavapipe, which `tools/bazel test //backends/arm:conformance` installs.
          - { backend: arm tosa, extras: arm, run: operators -l arm_tosa_fp arm_tosa_int }
          - { backend: arm int8 patterns, extras: arm, run: patterns -l arm_tosa_int }
          - { backend: xnnpack recipes, extras: models, run: recipes -l xnnpack_fp32 xnnpack_pt2e_int8_dynamic_per_channel xnnpack_pt2e_int8_static_per_channel xnnpack_pt2e_int8_static_per_tensor xnnpack_torchao_int8da_int4w_per_channel xnnpack_torchao_int8da_int4w_per_tensor }
          - { backend: arm ethos-u, extras: arm, run: operators -l arm_ethos_u55 arm_ethos_u85 }
          - { backend: cortex-m, extras: arm, run: operators patterns -b cortex_m }
          # The baselines of these list cases that are only lowered. Any other such case is a finding.
          - { backend: vulkan, extras: test, run: operators -b vulkan webgpu, lowers: true }
          - { backend: target recipes, extras: "coreml,models,qnn", run: recipes -l ios-arm64-coreml-fp16 ios-arm64-coreml-fp32 ios-arm64-coreml-int8 android-arm64-snapdragon-fp16, lowers: true }
          - { backend: coreml, extras: coreml, run: operators -b coreml, lowers: true }
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v3
        if: ${{ contains(matrix.run, '--processor') }}
      - name: Install the releases that the baselines are of
        run: tools/pins > pins.txt && pip install -c pins.txt ".[$EXTRAS]"
        env:
          EXTRAS: ${{ matrix.extras }}
      - name: Run, and gate on the baselines
        run: |
          read -ra selection <<<"$SELECTION"
          etconform run "${selection[@]}" --shard "$SHARD" --results "results-$JOB.jsonl"
        env:
          SELECTION: ${{ matrix.run }} ${{ !matrix.lowers && '--require_run' || '' }}
          SHARD: ${{ matrix.shard || '1/1' }}
          JOB: ${{ strategy.job-index }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: results-${{ strategy.job-index }}
          path: results-*.jsonl
          if-no-files-found: error

  # Core ML really runs on a Mac, so Linux's baselines, where it only lowers, cannot gate it.
  # Until a Mac's overlay is committed, this job records one, and fails only if nothing ran.
  coreml_on_macos:
    runs-on: macos-15
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: tools/pins > pins.txt && pip install -c pins.txt ".[coreml]"
      - name: Gate on the Mac's overlay, or record it
        run: |
          record=(--update_baseline --baseline_dir recorded)
          if compgen -G 'backends/coreml/baselines/*@*darwin*' >/dev/null; then record=(); fi
          etconform run operators -l coreml coreml_fp32 --tier smoke --require_run \
            --results results-macos.jsonl "${record[@]}"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: coreml-on-macos
          path: |
            results-macos.jsonl
            recorded/

  report:
    needs: backend
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - name: Install without torch, which reports do not need
        run: pip install --no-deps . && pip install cloudpickle jinja2 msgspec numpy psutil tqdm
      - uses: actions/download-artifact@v8
        with:
          pattern: results-*
          merge-multiple: true
      - run: etconform report results-*.jsonl --html report.html --markdown "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: report
          path: report.html

  # Set the repository's variable PUBLISH_SITE, and let Pages deploy from Actions.
  site:
    needs: tests
    if: ${{ github.event_name == 'push' && vars.PUBLISH_SITE }}
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      id-token: write
      pages: write
    environment: github-pages
    steps:
      - uses: actions/checkout@v7
      - uses: mamba-org/setup-micromamba@v3
      - run: tools/bazel run //tools:site -- "$RUNNER_TEMP/site"
      - uses: actions/upload-pages-artifact@v4
        with:
          path: ${{ runner.temp }}/site
      - uses: actions/deploy-pages@v4
