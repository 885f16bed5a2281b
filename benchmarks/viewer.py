"""Times the viewer's script in each frame, at 1920 x 1080, while it is dragged and zoomed.

    python -m benchmarks.viewer

It needs the dev extra and chromium on PATH.
"""

import argparse
import json
import math
from decimal import Decimal

import numpy as np
from playwright.sync_api import Browser

from benchmarks.harness import print_table, tilebrot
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--zooms", type=int, nargs="+", default=[3, 3000], help="tile levels (default: 3 3000)")
    parser.add_argument("--rounds", type=int, default=3, help="rounds of dragging and zooming at each (default: 3)")
    options = parser.parse_args()
    rows = []
    with tilebrot() as server, chromium() as browser:
        print(f"Script time of a frame in ms (target: p95 under {TARGET_MS}), Chromium {browser.version}, no GPU\n")
        for zoom in options.zooms:
            clock, core = np.transpose(frame_times(browser, server.url, zoom, options.rounds))
            times = [*np.percentile(clock, [50, 95, 100]), np.percentile(core, 95)]
            rows.append([zoom, len(clock), *(f"{ms:.1f}" for ms in times)])
    print_table(["Zoom", "Frames", "Median", "p95", "Worst", "p95 of the thread's own time"], rows)


if __name__ == "__main__":
    main()
