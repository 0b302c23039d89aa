"""Chromium and Firefox, driven alike. Their proxy is a closed port, so they can reach nothing."""

import base64
import shutil
import subprocess
import unicodedata
from contextlib import contextmanager
from pathlib import Path

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.print_page_options import PrintOptions
from selenium.webdriver.support.wait import WebDriverWait

from tests.helpers import ROOT, needs

DESKTOP, PHONE = (1200, 900), (360, 700)
# In centimetres.
A4, LETTER = (21.0, 29.7), (21.59, 27.94)


def _chromium(downloads):
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    needs(program and driver, "Debian's chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location, options.enable_bidi = program, True
    for flag in ("headless", "no-sandbox", "disable-dev-shm-usage", "disable-quic", "proxy-server=127.0.0.1:9"):
        options.add_argument(f"--{flag}")
    options.add_argument("--blink-settings=primaryHoverType=2,availableHoverTypes=2")  # It has a mouse.
    # A test turns pages faster than a browser usually lets the address change.
    options.add_argument("--disable-ipc-flooding-protection")
    wanted = {"download.default_directory": downloads, "profile.default_content_setting_values.automatic_downloads": 1}
    options.add_experimental_option("prefs", wanted)
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def _firefox(downloads):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    driver = shutil.which("geckodriver") or shutil.which(ROOT / "build/geckodriver/bin/geckodriver")
    needs(program and driver, "Firefox, and geckodriver on the PATH or in build/geckodriver")
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = program, True
    options.add_argument("--headless")
    wanted = {"browser.download.folderList": 2, "browser.download.dir": downloads, "network.proxy.type": 1}
    wanted |= {"browser.download.alwaysOpenPanel": False, "ui.primaryPointerCapabilities": 6}
    wanted |= {f"dom.navigation.{limit}RateLimit.count": 0 for limit in ("locationChange", "navigation")}
    for kind in ("http", "ssl"):
        wanted |= {f"network.proxy.{kind}": "127.0.0.1", f"network.proxy.{kind}_port": 9}
    for name, value in (wanted | {"network.proxy.failover_direct": False}).items():
        options.set_preference(name, value)
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


BROWSERS = {"chromium": _chromium, "firefox": _firefox}


@contextmanager
def started(name, downloads):
    with BROWSERS[name](str(downloads)) as driver:
        yield Tab(driver, downloads)


class Tab:
    """What a reader can do. Places are CSS selectors."""

    def __init__(self, driver, downloads):
        self.driver, self.downloads, self.complaints = driver, downloads, []
        self.run = driver.execute_script
        driver.script.add_javascript_error_handler(lambda error: self.complaints.append(error.text))
        driver.script.add_console_message_handler(lambda message: self.complaints.append(message.text))

    def open(self, path, size=DESKTOP):
        """Show a page with no choices made. One that is already open is kept, as loading is slow."""
        self.resize(size)
        if self.driver.current_url.partition("#")[0] != path.as_uri():
            self.driver.get(path.as_uri())
        self.visit("")

    def visit(self, fragment):
        """Type another ending to the address."""
        self.run("history.replaceState(null, '', '#elsewhere'); location.hash = arguments[0]", fragment)
        self.settle()

    def open_afresh(self, url):
        self.driver.get("about:blank")
        self.driver.get(url)

    def settle(self):
        self.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")

    def resize(self, size):
        viewport = dict(zip(("width", "height"), size, strict=True))
        self.driver.browsing_context.set_viewport(context=self.driver.current_window_handle, viewport=viewport)

    def wait(self, test):
        return WebDriverWait(self.driver, 30, 0.05).until(lambda _: test())

    def wait_for_charts(self):
        is_drawn = "it.dataset.drawn === String(it.querySelector('.plot').clientWidth)"
        self.wait(lambda: self.texts("body[data-ready] h1") and all(self.each("figure", is_drawn)))

    def one(self, place):
        return self.driver.find_element("css selector", place)

    def each(self, place, expression):
        return self.run(f"return [...document.querySelectorAll(arguments[0])].map((it) => {expression})", place)

    def texts(self, place):
        return [" ".join(each.split()) for each in self.each(place, "it.textContent")]

    def box(self, place):
        return self.each(place, "it.getBoundingClientRect().toJSON()")[0]

    def click(self, place):
        self.run("arguments[0].scrollIntoView({block: 'center'})", self.one(place))
        self.one(place).click()

    def fill(self, name, text, within=".rules"):
        """Paste into the field of this name, in the table of rules unless `within` says where."""
        script = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input', { bubbles: true }))"
        self.run(script, self.one(f"{within} [name={name}]"), text)

    def choose(self, name, words, within=".rules"):
        steps = [each.startswith(words) for each in self.texts(f"{within} [name={name}] option")].index(True)
        self.one(f"{within} [name={name}]").send_keys(Keys.HOME, *[Keys.DOWN] * steps)

    def focused(self):
        return self.driver.switch_to.active_element

    def press(self, key):
        ActionChains(self.driver).key_down(Keys.CONTROL).send_keys(key).key_up(Keys.CONTROL).perform()

    def pasted(self):
        box = self.run("return document.body.appendChild(document.createElement('textarea'))")
        box.send_keys(Keys.CONTROL, "v")
        return self.run("arguments[0].remove(); return arguments[0].value", box)

    def downloaded(self, pattern):
        file = self.wait(lambda: next((it for it in self.downloads.glob(pattern) if it.stat().st_size), None))
        content = file.read_bytes()
        file.unlink()
        return content

    def printed(self, paper=A4):
        """The text on the paper, in its layout, and each word's height in points."""
        needs(shutil.which("pdftotext"), "pdftotext, from Debian's poppler-utils")
        options = PrintOptions()
        options.page_width, options.page_height = paper
        Path("page.pdf").write_bytes(base64.b64decode(self.driver.print_page(options)))
        text, table = (
            subprocess.check_output(["pdftotext", how, "page.pdf", "-"], text=True) for how in ("-layout", "-tsv")
        )
        words = [cells for line in table.splitlines() if (cells := line.split("\t"))[0] == "5"]
        return unicodedata.normalize("NFKC", text), {cells[11]: float(cells[9]) for cells in words}
