"""The C++ runner's target, and the build settings that choose its delegates."""

load("@etconform_runtime//:found.bzl", "DELEGATES", "LACKING")
load(":rules.bzl", "cc_binary", "config_setting", "filegroup")

_NAME_A_BUILD = "Name a build that has it, with --repo_env=ETCONFORM_EXECUTORCH_BUILD=/path."

_WHY_ABSENT = {
    "coreml": "Core ML runs only on macOS, and this ExecuTorch has no Core ML delegate. On a Mac: " + _NAME_A_BUILD,
    "openvino": "This ExecuTorch has no OpenVINO delegate. " + _NAME_A_BUILD,
    "qnn": "This ExecuTorch has no QNN delegate. " + _NAME_A_BUILD,
    "xnnpack": "This ExecuTorch has no XNNPACK delegate. " + _NAME_A_BUILD,
}

_bool_flag = rule(implementation = lambda ctx: [], build_setting = config.bool(flag = True))

def _refusal_impl(ctx):
    fail(ctx.attr.reason)

_refusal = rule(implementation = _refusal_impl, attrs = {"reason": attr.string()})

def runner_binary(name, srcs):
    """The binary, a flag for each delegate, and `:if_possible`: the binary, or else nothing.

    Args:
      name: the binary's name.
      srcs: its sources.
    """
    deps = ["@etconform_runtime//:runtime"]
    if LACKING:
        _refusal(name = "no_runtime", reason = "%s %s" % (LACKING, _NAME_A_BUILD), tags = ["manual"])
        deps = [":no_runtime"]
    for delegate, reason in _WHY_ABSENT.items():
        _bool_flag(name = delegate, build_setting_default = delegate in DELEGATES)
        config_setting(name = "with_" + delegate, flag_values = {":" + delegate: "true"})
        library = "@etconform_runtime//:" + delegate
        if delegate not in DELEGATES:
            library = "no_" + delegate
            _refusal(name = library, reason = reason, tags = ["manual"])
        deps += select({":with_" + delegate: [library], "//conditions:default": []})
    public = ["//visibility:public"]
    cc_binary(name = name, srcs = srcs, copts = ["-std=c++20"], deps = deps, visibility = public)
    filegroup(name = "if_possible", srcs = [] if LACKING else [name], visibility = public)
