"""Chromium from PATH, and the viewer as a test sees it: through its link, its requests and its pixels."""

import base64
import cmath
import contextlib
import io
import itertools
import math
import shutil
import time
from fractions import Fraction
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.support.server import PATIENCE

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

QUICK = {"re": "-0.75", "im": "0.25", "span": "2", "maxIterations": "50"}

expect.set_options(timeout=1000 * PATIENCE)


@contextlib.contextmanager
def chromium():
    """Playwright holds this thread's event loop meanwhile, so keep it for no longer than a module's tests."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


def difference(first, second):
    """The mean difference of two pictures, in levels, once detail as fine as a few pixels is averaged away."""
    first, second = (np.asarray(Image.fromarray(each).reduce(4), float)[..., :3] for each in (first, second))
    return np.abs(first - second).mean()


def offset_in_plane(link, right, down):
    """In spans, for an offset in the picture's heights: mirrored, then stretched, then rotated, as the API says."""
    turn, axis = (cmath.rect(1, math.radians(float(link.get(name, 0)))) for name in ("rotation", "stretchAngle"))
    stretch = float(link.get("stretch", 1))
    offset = complex(right, down if "mirror" in link else -down) / axis
    return complex(offset.real * stretch, offset.imag / stretch) * axis * turn


class Linked:
    """Needs `link`, `width` and `height`, and tells where things are by them."""

    @property
    def span(self):
        return Fraction(self.link["span"])

    def point(self, x, y):
        """The point at a position in the window."""
        offset = offset_in_plane(self.link, x - self.width / 2, y - self.height / 2)
        pixel, re, im = self.span / self.height, Fraction(self.link["re"]), Fraction(self.link["im"])
        return re + Fraction(offset.real) * pixel, im + Fraction(offset.imag) * pixel

    def position(self, point):
        """The inverse of `point`."""
        right, down = offset_in_plane(self.link, 1, 0), offset_in_plane(self.link, 0, 1)
        pixels = [
            float((at - corner) * self.height / self.span) for at, corner in zip(point, self.point(0, 0), strict=True)
        ]
        return tuple(np.linalg.solve([[right.real, down.real], [right.imag, down.imag]], pixels))


class Hand:
    """Input with time stamps of the test's own, so that a loaded machine changes no speed or interval."""

    def __init__(self, viewer):
        self._session = viewer.page.context.new_cdp_session(viewer.page)
        self._clock = itertools.count(time.time(), 0.02)

    def mouse(self, kind, x, y):
        event = {"type": kind, "x": x, "y": y, "button": "left", "buttons": int(kind != "mouseReleased")}
        self._session.send("Input.dispatchMouseEvent", event | {"clickCount": 1, "timestamp": next(self._clock)})

    def wheel(self, x, y, pixels):
        event = {"type": "mouseWheel", "x": x, "y": y, "deltaX": 0, "deltaY": pixels}
        self._session.send("Input.dispatchMouseEvent", event | {"timestamp": next(self._clock)})

    def touch(self, kind, *points):
        touches = [{"id": index, "x": x, "y": y} for index, (x, y) in enumerate(points)]
        event = {"type": kind, "touchPoints": touches, "timestamp": next(self._clock)}
        self._session.send("Input.dispatchTouchEvent", event)

    def pause(self, seconds=1):
        self._clock = itertools.count(next(self._clock) + seconds, 0.02)


class Viewer(Linked):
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
        self.page.goto(f"{url}/#{urlencode(fields, quote_via=quote)}")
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
        self.until(lambda: self.link != before and not {"fit", "equalize"} & set(self.link.values()))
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
    def tiles(self):
        return [request.url for request in self.requests if "/v1/tiles/" in request.url]

    @property
    def renders(self):
        return [request.post_data_json for request in self.requests if request.url.endswith("/v1/render")]

    def copied(self, button):
        """What a button puts on the clipboard."""
        self.page.evaluate("navigator.clipboard.writeText('')")
        self.press(button)
        return self.until(lambda: self.page.evaluate("navigator.clipboard.readText()"))

    def choose(self, button, name, content):
        """Presses a button that asks for a file, and gives it one."""
        with self.page.expect_file_chooser() as chooser:
            self.press(button)
        chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": content})

    def excuse_failed_requests(self):
        """Chromium itself logs each request that fails."""
        self.errors[:] = [error for error in self.errors if not error.startswith("Failed to load resource")]

    def is_in_sight(self, selector):
        """Whether an element lies within the window, with nothing over it."""
        return self.page.eval_on_selector(
            selector,
            """(element) => {
                const { left, top, width, height } = element.getBoundingClientRect();
                const shares = [0.05, 0.5, 0.95];
                const topmost = (x, y) => document.elementFromPoint(left + x * width, top + y * height);
                const isWithin = left >= 0 && top >= 0 && left + width <= innerWidth && top + height <= innerHeight;
                return isWithin && shares.every((x) => shares.every((y) => element.contains(topmost(x, y))));
            }""",
        )

    def pixels(self, canvas="#map"):
        """What a canvas holds, as RGBA."""
        url = self.page.eval_on_selector(canvas, "canvas => canvas.toDataURL()")
        return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).convert("RGBA"))
