"""Nothing here is built with Java, so a JDK has no targets."""

JDK_BUILD_TEMPLATE = ""
