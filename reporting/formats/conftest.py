import os

import pytest

# The elements that reach past the window, or whose text is too small to read.
_UNREADABLE = """
const width = document.documentElement.clientWidth;
return [...document.querySelectorAll("body *")].filter((element) => {
  const box = element.getBoundingClientRect();
  const isCut = box.right > width + 1 || box.left < -1;
  return box.width && (isCut || parseFloat(getComputedStyle(element).fontSize) < 12);
}).map((element) => element.outerHTML.slice(0, 80));
"""


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, path, width=1280):
        self.driver.get("about:blank")
        window = self.driver.current_window_handle
        self.driver.browsing_context.set_viewport(window, {"width": width, "height": 900})
        self.driver.get(path.as_uri())
        assert self.driver.execute_script("return innerWidth") == width
        return self

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def one(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        self.settle()
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.innerText)"
        return [" ".join(text.split()) for text in self.driver.execute_script(script, selector)]

    def settle(self):
        """A change of address is told in a later task."""
        self.driver.execute_async_script("setTimeout(arguments[0], 10)")

    def click(self, selector, text):
        [place, *_] = (
            at for at, shown in enumerate(self.texts(selector)) if shown.startswith(text)
        )
        self.all(selector)[place].click()
        self.settle()

    def press(self, *keys):
        from selenium.webdriver import ActionChains

        ActionChains(self.driver).send_keys(*keys).perform()
        self.settle()
        return self.driver.switch_to.active_element

    def unreadable(self):
        return self.driver.execute_script(_UNREADABLE)

    def serious_barriers(self):
        from selenium_axe_python import Axe

        (axe := Axe(self.driver)).inject()
        found = (v for v in axe.run()["violations"] if v["impact"] in ("serious", "critical"))
        return [(barrier["id"], barrier["nodes"][0]["html"]) for barrier in found]

    def photograph(self, name):
        if folder := os.environ.get("TEST_UNDECLARED_OUTPUTS_DIR"):
            self.driver.save_screenshot(f"{folder}/{name}.png")


@pytest.fixture(scope="module")
def browser():
    from etconform.tools.benchmarks.browser import firefox

    with firefox() as driver:
        yield Page(driver)
