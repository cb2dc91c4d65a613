constraint_setting(name = "os")

constraint_value(
    name = "windows",
    constraint_setting = ":os",
    visibility = ["//visibility:public"],
)
