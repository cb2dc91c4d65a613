"""Nothing here is built with Java, so no JDK is looked for."""

def local_java_repository(**_kwargs):
    pass
