# No rule of ours chooses a toolchain, so the host needs no constraints.
platform(
    name = "host",
    visibility = ["//visibility:public"],
)
