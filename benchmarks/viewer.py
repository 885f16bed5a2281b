"""Times the viewer's script in each frame, at 1920 x 1080, while it is dragged and zoomed.

    python -m benchmarks.viewer [URL]

With no URL it starts a service of its own. It needs the dev extra and chromium on PATH.
"""

import argparse
import contextlib
import math
import tempfile
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser

from tests.support.server import Server
from tests.viewer.browser import Viewer, chromium

WIDTH, HEIGHT = 1920, 1080
TARGET_MS = 8

# Frames are told apart by the time that the browser passes, since one frame may run several callbacks.
STOPWATCH = """
    window.frameTimes = new Map();
    const request = requestAnimationFrame;
    window.requestAnimationFrame = (callback) => request((frame) => {
        const start = performance.now();
        callback(frame);
        frameTimes.set(frame, (frameTimes.get(frame) ?? 0) + performance.now() - start);
    });
"""


def frame_times(browser: Browser, url: str, zoom: int, frames: int) -> list[float]:
    """Milliseconds of script in each frame, near the point i, which has detail at every depth."""
    viewer = Viewer(browser.new_page(viewport={"width": WIDTH, "height": HEIGHT}))
    page = viewer.page
    page.add_init_script(STOPWATCH)
    span = Decimal(4 * HEIGHT) / 256 / Decimal(2) ** zoom  # so that tiles of that level are shown at full size
    viewer.open(url, re=0, im=1, span=f"{span:.6e}").settle()
    page.evaluate("frameTimes.clear()")
    while page.evaluate("frameTimes.size") < frames:
        page.mouse.move(1200, 540)
        page.mouse.down()
        for step in range(1, 31):
            page.mouse.move(960 + 240 * math.cos(step * math.tau / 30), 540 + 240 * math.sin(step * math.tau / 30))
        page.mouse.up()
        for notch in [-100] * 4 + [100] * 4:
            page.mouse.wheel(0, notch)
            page.wait_for_timeout(120)
    times: list[float] = page.evaluate("[...frameTimes.values()]")
    page.close()
    assert not viewer.errors, viewer.errors
    return times


@contextlib.contextmanager
def own_service() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder) / "log").start()
        try:
            yield server.url
        finally:
            server.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url", nargs="?", help="a running service")
    parser.add_argument("--zooms", type=int, nargs="+", default=[3, 3000], help="tile levels (default: 3 3000)")
    parser.add_argument("--frames", type=int, default=300, help="the least number of frames for each (default: 300)")
    options = parser.parse_args()
    service = contextlib.nullcontext(options.url.rstrip("/")) if options.url else own_service()
    with service as url, chromium() as browser:
        print(f"Script time of a frame in ms (target: p95 under {TARGET_MS}), Chromium {browser.version}")
        print(f"{'zoom':>6} {'frames':>7} {'median':>7} {'p95':>7} {'worst':>7}")
        for zoom in options.zooms:
            times = frame_times(browser, url, zoom, options.frames)
            print(f"{zoom:>6} {len(times):>7}", *(f"{ms:>7.1f}" for ms in np.percentile(times, [50, 95, 100])))


if __name__ == "__main__":
    main()
