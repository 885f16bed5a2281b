"""Times the viewer's script in each frame, at 1920 x 1080, while it is dragged and zoomed.

    python -m benchmarks.viewer [URL]

With no URL it starts a service of its own. It needs the dev extra and chromium on PATH.
"""

import argparse
import contextlib
import json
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


def frame_times(browser: Browser, url: str, zoom: int, rounds: int) -> list[tuple[float, float]]:
    """Each frame's script time in milliseconds, by the clock and by its thread's use of a core, from Chromium's trace.

    The view is of the point i, which has detail at every depth.
    """
    viewer = Viewer(browser.new_page(viewport={"width": WIDTH, "height": HEIGHT}))
    page = viewer.page
    span = Decimal(4 * HEIGHT) / 256 / Decimal(2) ** zoom  # so that tiles of that level are shown at full size
    viewer.open(url, re=0, im=1, span=f"{span:.6e}").settle()
    browser.start_tracing(page=page, categories=["devtools.timeline"])
    for _ in range(rounds):
        page.mouse.move(1200, 540)
        page.mouse.down()
        for step in range(1, 31):
            page.mouse.move(960 + 240 * math.cos(step * math.tau / 30), 540 + 240 * math.sin(step * math.tau / 30))
        page.mouse.up()
        for notch in [-100] * 4 + [100] * 4:
            page.mouse.wheel(0, notch)
            page.wait_for_timeout(120)
    events = json.loads(browser.stop_tracing())["traceEvents"]
    page.close()
    assert not viewer.errors, viewer.errors
    frames = [event for event in events if event["name"] == "FireAnimationFrame" and "tdur" in event]
    return [(frame["dur"] / 1000, frame["tdur"] / 1000) for frame in frames]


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
    parser.add_argument("--rounds", type=int, default=3, help="rounds of dragging and zooming at each (default: 3)")
    options = parser.parse_args()
    service = contextlib.nullcontext(options.url.rstrip("/")) if options.url else own_service()
    with service as url, chromium() as browser:
        print(f"Script time of a frame in ms (target: p95 under {TARGET_MS}), Chromium {browser.version}")
        print("  zoom  frames   clock: median    p95  worst   core: median    p95  worst")
        for zoom in options.zooms:
            times = frame_times(browser, url, zoom, options.rounds)
            columns = np.percentile(times, [50, 95, 100], axis=0).T
            print(f"{zoom:6} {len(times):7}", *("{:15.1f}{:7.1f}{:7.1f}".format(*column) for column in columns), sep="")


if __name__ == "__main__":
    main()
