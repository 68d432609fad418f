"""The main job in the system's Firefox, through Selenium: Playwright drives only its own build."""

import shutil

import pytest
from selenium import webdriver
from selenium.common.exceptions import (
    ElementClickInterceptedException,
    ElementNotInteractableException,
    StaleElementReferenceException,
)
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from tests.support import cast

pytestmark = pytest.mark.sqlite

# No name is looked up, and all but loopback goes to a port where nothing listens.
_ONLY_LOOPBACK = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 1,
    "network.proxy.http": "127.0.0.1",
    "network.proxy.http_port": 1,
    "network.proxy.ssl": "127.0.0.1",
    "network.proxy.ssl_port": 1,
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
}
_NOT_READY = (
    ElementClickInterceptedException,
    ElementNotInteractableException,
    StaleElementReferenceException,
)


class Firefox(webdriver.Firefox):
    def until(self, condition):
        return WebDriverWait(self, 30, 0.1, _NOT_READY).until(lambda _: condition())

    def box(self, label):
        path = f"//*[@id=//label[starts-with(normalize-space(), '{label}')]/@for]"
        return self.until(lambda: self.find_element(By.XPATH, path))

    def fill(self, label, text):
        self.box(label).clear()
        self.box(label).send_keys(text)

    def press(self, label):
        path = f"//main//*[self::a or self::button][starts-with(normalize-space(), '{label}')]"
        self.until(lambda: self.find_element(By.XPATH, path).click() or True)

    def shows(self, text):
        self.until(lambda: text in self.find_element(By.TAG_NAME, "body").text)
        self.until(lambda: self.execute_script("return document.readyState") == "complete")


@pytest.fixture
def firefox():
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    driver = shutil.which("geckodriver")
    if not (program and driver):
        pytest.skip("This test needs Firefox and geckodriver on the PATH.")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("-headless")
    for name, value in _ONLY_LOOPBACK.items():
        options.set_preference(name, value)
    # Given the driver's path, Selenium downloads nothing and sends no statistics.
    with Firefox(options, webdriver.FirefoxService(driver)) as browser:
        yield browser


def test_a_reviewer_edits_approves_and_rejects(site, desk, firefox):
    draft = {"text": "Refund `3*40` EUR?", "data": {"amount": "120.00"}}
    editable = {"/data/amount": {"maximum": 120}}
    first = desk.register(title="First", draft=draft, editable=editable, deadline="1h")
    second = desk.register(title="Second", deadline="2h")

    firefox.get(site.url)
    firefox.fill("Username or email", desk.username)
    firefox.fill("Password", cast.PASSWORD)
    firefox.press("Sign in")
    firefox.press("Start reviewing")
    firefox.press("Edit")
    firefox.fill("amount", "5000")
    firefox.press("Approve")
    firefox.shows("Correct what is marked")
    firefox.until(lambda: firefox.box("amount").get_attribute("aria-invalid"))
    firefox.fill("amount", "80.00")
    firefox.press("Approve")
    firefox.shows("You approved")

    firefox.fill("Comment", "Not this one.")
    firefox.refresh()
    firefox.until(lambda: firefox.box("Comment").get_property("value") == "Not this one.")
    firefox.press("Reject")
    firefox.shows("You rejected")

    approved, rejected = (site.shop.read(each)["decision"] for each in (first, second))
    assert (approved["outcome"], approved["draft"]["data"]) == ("approved", {"amount": "80.00"})
    assert (rejected["outcome"], rejected["comment"]) == ("rejected", "Not this one.")
