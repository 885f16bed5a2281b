"""Chromium from PATH, and the viewer as a test sees it: through its link, its requests and its pixels."""

import base64
import contextlib
import io
import shutil
import time
from fractions import Fraction
from urllib.parse import parse_qsl, urlencode, urlsplit

import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.support.server import PATIENCE

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

expect.set_options(timeout=1000 * PATIENCE)


@contextlib.contextmanager
def chromium():
    """Playwright holds this thread's event loop meanwhile, so keep it for no longer than a module's tests."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


class Viewer:
    def __init__(self, page):
        self.page = page
        self.requests = []
        self.aborted = []
        self.errors = []
        self.width, self.height = page.viewport_size["width"], page.viewport_size["height"]
        page.set_default_timeout(1000 * PATIENCE)
        page.on("request", lambda request: self.requests.append(request))
        page.on("requestfailed", lambda request: "ABORTED" in request.failure and self.aborted.append(request))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda message: message.type in ("error", "warning") and self.errors.append(message.text))

    def open(self, url, **fields):
        self.page.goto(f"{url}/#{urlencode(fields)}")
        return self

    def until(self, condition):
        """Polls, and meanwhile lets the page's events in."""
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline, f"still false at {self.page.url}, with the errors {self.errors}"
            self.page.wait_for_timeout(40)
        return result

    def settle(self):
        """Waits until the map is at rest and whole."""
        self.until(lambda: self.page.get_attribute("#map", "aria-busy") == "false")
        return self

    @contextlib.contextmanager
    def moving(self):
        """Waits afterwards for the link to change, and for the map to settle."""
        before = self.link
        yield
        self.until(lambda: self.link != before)
        self.settle()

    def hold(self, path):
        """From now on, requests under this path of the API get no answer. Returns their routes, as they come."""
        held = []
        self.page.route(f"**/v1/{path}", lambda route: held.append(route))
        return held

    def frames(self, count=2):
        for _ in range(count):
            self.page.evaluate("new Promise(requestAnimationFrame)")

    def panel(self, name):
        self.page.get_by_role("navigation").get_by_role("button", name=name).click()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def download(self, button):
        with self.page.expect_download() as started:
            self.press(button)
        return started.value.path().read_bytes()

    def drop(self, name, content):
        self.page.evaluate(
            """([name, bytes]) => {
                const dataTransfer = new DataTransfer();
                dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
                document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
            }""",
            [name, list(content)],
        )

    @property
    def link(self):
        return dict(parse_qsl(urlsplit(self.page.url).fragment))

    @property
    def span(self):
        return Fraction(self.link["span"])

    @property
    def tiles(self):
        return [request.url for request in self.requests if "/v1/tiles/" in request.url]

    @property
    def renders(self):
        return [request.post_data_json for request in self.requests if request.url.endswith("/v1/render")]

    def point(self, x, y):
        """The point at a position in an upright view, by its link."""
        pixel = self.span / self.height
        re, im = Fraction(self.link["re"]), Fraction(self.link["im"])
        return re + Fraction(2 * x - self.width, 2) * pixel, im - Fraction(2 * y - self.height, 2) * pixel

    def position(self, point):
        """The inverse of `point`."""
        (left, top), pixel = self.point(0, 0), self.span / self.height
        return float((point[0] - left) / pixel), float((top - point[1]) / pixel)

    def pixels(self, canvas="#map"):
        """What a canvas holds, as RGBA."""
        url = self.page.eval_on_selector(canvas, "canvas => canvas.toDataURL()")
        return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).convert("RGBA"))
