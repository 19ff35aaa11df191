"""plimsoll ui, in headless Chromium. PLIMSOLL_SCREENSHOTS names a folder for a picture of each view."""

import contextlib
import http.client
import json
import os
import shutil
from pathlib import Path
from urllib.parse import quote, urlsplit

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys

from harness import objects
from harness.api import wait_for
from harness.asking import ask
from harness.control_plane import ROOT
from harness.daemon import Daemon
from harness.objects import ARCH
from harness.shrinking import SAFE_TO_EVICT
from harness.world import PRICE, SHRINK_QUICKLY
from standin.hardware import Hardware

MARKUP = "<img src=x onerror=alert(1)>"


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        offline = ("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server")
        for flag in ("--headless=new", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", *offline):
            options.add_argument(flag)
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        self.resize(1360)

    def close(self):
        self.driver.quit()

    def resize(self, width, scheme="light"):
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.driver.execute_cdp_cmd(
            "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        )

    def value(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def shows(self, *texts):
        try:
            wait_for(
                f"the page to show {texts}",
                lambda: all(text in self.value("document.body.innerText") for text in texts),
            )
        except TimeoutError as error:
            error.add_note(f"{self.value('document.body.innerText')}\n{self.errors()}")
            raise

    def press(self, *keys):
        for key in keys:
            self.driver.switch_to.active_element.send_keys(key)

    def visit(self, name, url, *texts):
        """The view must fit a phone as well as a wide screen."""
        self.driver.get(url)
        self.shows(*texts)
        for width, scheme in ((375, "dark"), (1360, "light")):
            self.resize(width, scheme)
            assert self.value("document.documentElement.scrollWidth") <= width
            if folder := os.environ.get("PLIMSOLL_SCREENSHOTS"):
                self.driver.save_screenshot(str(Path(folder) / f"{name}-{width}.png"))

    def errors(self):
        """They include whatever the content security policy has stopped."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE"]


@pytest.fixture
def browser():
    with contextlib.closing(Browser()) as browser:
        yield browser


@contextlib.contextmanager
def page_of(folder, *files):
    server = Daemon(folder, ["ui", *(f"--filename={file}" for file in files)])
    try:
        yield server.wait_for_log(r"The page is at (\S+)")[1]
    finally:
        assert server.terminate() == 0


def test_every_view_follows_the_cluster(world, read_only, admin, browser):
    workers = world.group("workers", annotations={PRICE: "0.19"})
    world.group("arm", Hardware(arch="arm64", cpus=8), annotations={PRICE: "0.24"})
    world.start(*SHRINK_QUICKLY)
    page = world.serve_page(read_only)
    browser.visit("empty", page + "#/pending", "No pod is waiting")
    world.pod("train", cpu="64")
    browser.shows("train", "gets no node")

    web = world.deploy("web", 3, cpu="3", nodeSelector={ARCH: "amd64"})
    world.deploy("api", 5, cpu="2", nodeSelector={ARCH: "arm64"})
    world.pod("cache", annotations={SAFE_TO_EVICT: "false"}, cpu="1500m", nodeSelector={ARCH: "amd64"})
    gone = world.wait_until_running("web", 3)[0]
    (node,) = world.wait_until_running("cache")
    world.scale(web, 0)
    world.wait_for_nodes("workers", 1)
    ask("pause", admin, "--group=arm", f"--reason={MARKUP}")

    browser.visit("overview", page, "Plimsoll 0.1.0 leads", MARKUP, "Latest", "Blocked by pod")
    assert browser.value("document.querySelectorAll('main img').length") == 0
    browser.visit("pending", page + "#/pending", "needs 64 cpu")
    browser.visit("history", page + "#/history", "Passed over", f"removed node {gone}", "0.19 an hour", MARKUP)
    browser.visit("group", f"{page}#/group/{quote(world.group_id(workers), '')}", "0 to 10", "History")
    browser.visit("gone", f"{page}#/node/{gone}", "Plimsoll removed it at")
    browser.visit("node", f"{page}#/node/{node}", "safe-to-evict", f"{world.namespace}/cache")
    browser.visit("groups", page + "#/groups", "1 node, within 0 to 10")

    browser.press("/", "cache")
    browser.shows("1 pod")
    browser.visit("search", browser.driver.current_url, f"{world.namespace}/cache")
    browser.press(Keys.ENTER, Keys.ENTER)
    browser.shows("What holds it")
    assert browser.errors() == []

    assert world.daemons[-1].terminate() == 0
    browser.visit("lost", browser.driver.current_url, "connection to plimsoll ui is lost", "What holds it")


def test_five_thousand_nodes_are_drawn_and_reached_by_keyboard(tmp_path, browser):
    nodes = [objects.node(f"n{i:04}", {"cpu": "8", "memory": "8Gi", "pods": "9"}) for i in range(5000)]
    pods = [
        objects.pod(f"p{i}", "default", objects.pod_spec(str(i * i % 9), nodeName=f"n{i:04}"), uid=str(i))
        for i in range(5000)
    ]
    (tmp_path / "nodes.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": nodes + pods}))
    with page_of(tmp_path, tmp_path / "nodes.json", ROOT / "examples/shop/groups.yaml") as page:
        browser.visit("files", page, "From the files", "5,000")
        browser.visit("large", page + "#/groups", "5,000 nodes")
        assert browser.value("document.querySelectorAll('a.box').length") == 5000
        browser.value("document.querySelector('a.box').focus()")
        browser.press(Keys.END, Keys.ARROW_LEFT, Keys.ENTER)
        browser.shows("n4998", "default/p4998")
        assert browser.errors() == []


def test_it_answers_only_reads_under_its_own_host(tmp_path):
    with page_of(tmp_path, ROOT / "examples/shop") as page:
        address = urlsplit(page).netloc

        def reply(method, path, host):
            with contextlib.closing(http.client.HTTPConnection(address, timeout=30)) as connection:
                connection.request(method, path, headers={"Host": host})
                return connection.getresponse()

        assert "default-src 'none'" in reply("GET", "/", address).headers["Content-Security-Policy"]
        assert reply("GET", "/api/cluster", "localhost:1").status == 200
        for host in ("example.com", "127.0.0.1.example.com", "localhost.example.com:80", ""):
            assert reply("GET", "/api/cluster", host).status == 403
        assert (reply("POST", "/api/cluster", address).status, reply("GET", "/../CMakeLists.txt", address).status) == (
            405,
            404,
        )
