"""A headless Firefox, from the conda prefix in ETCONFORM_BROWSER."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from selenium import webdriver


@contextlib.contextmanager
def firefox() -> Iterator[Any]:
    prefix = Path(os.environ["ETCONFORM_BROWSER"])
    options = webdriver.FirefoxOptions()
    options.binary_location = str(prefix / "bin/FirefoxApp/firefox")
    options.add_argument("-headless")
    # A window cannot be as narrow as a phone, but a viewport can.
    options.enable_bidi = True
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        environment = {**os.environ, "HOME": home, "LD_LIBRARY_PATH": str(prefix / "lib")}
        service = webdriver.FirefoxService(str(prefix / "bin/geckodriver"), env=environment)
        with webdriver.Firefox(options, service) as driver:
            yield driver
