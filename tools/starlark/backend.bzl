"""What a backend's flows.bzl declares. WORKSPACE loads this, so it loads nothing."""

_REPOSITORY = "etconform_overlay_%s"

def backend(name, flows, overlay = None, slow = False, borrows = [], only_lowers = [], runs_in_part = [], runs_on_arm = False):
    """Describes a backend to Bazel.

    Args:
      name: its folder under backends/.
      flows: each flow's name, with the suites that it has a baseline for.
      overlay: the attributes of a `python_overlay`, if it needs more than the base environment.
      slow: whether `//...` runs a few cases on each flow, in place of the smoke tier.
      borrows: the backends whose overlays it needs too.
      only_lowers: the flows whose programs nothing here can run. The others get `--require_run`.
      runs_in_part: the flows that only lower some cases past the smoke tier. They get it for that
        tier alone.
      runs_on_arm: whether ExecuTorch's runtime for aarch64 has it, so that it gets `_arm64` targets.

    Returns:
      The value to call `BACKEND`.
    """
    owners = borrows + ([name] if overlay else [])
    return struct(
        name = name,
        flows = flows,
        library = Label("//backends/" + name),
        slow = slow,
        only_lowers = only_lowers,
        runs_in_part = runs_in_part,
        runs_on_arm = runs_on_arm,
        overlay = overlay,
        overlay_repository = _REPOSITORY % name,
        environment = ["@%s//:overlay" % (_REPOSITORY % owner) for owner in owners],
    )
