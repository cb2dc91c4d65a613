"""What a backend's flows.bzl declares. WORKSPACE loads this, so it loads nothing."""

def backend(name, flows, overlay = None, slow = False):
    """Describes a backend to Bazel.

    Args:
      name: its folder under backends/.
      flows: each flow's name, with the suites that it has a baseline for.
      overlay: the attributes of a `python_overlay`, if it needs more than the base environment.
      slow: whether `//...` runs a few cases on each flow, in place of the smoke tier.

    Returns:
      The value to call `BACKEND`.
    """
    repository = "etconform_overlay_" + name
    return struct(
        name = name,
        flows = flows,
        library = Label("//backends/" + name),
        slow = slow,
        overlay = overlay,
        overlay_repository = repository,
        environment = ["@%s//:overlay" % repository] if overlay else [],
    )
