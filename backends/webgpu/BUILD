load("//tools/starlark:defs.bzl", "backend_package")

backend_package(
    name = "webgpu",
    deps = [
        "//backends/vulkan",
        "//harness",
    ],
)
