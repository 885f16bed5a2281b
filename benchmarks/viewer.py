"""Times the viewer's script in each frame while it is dragged and zoomed, and how soon a new palette shows.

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
PALETTE_TARGET_MS = 300
PALETTES = ["ember", "glacier", "aurora", "orchid", "moss", "lagoon", "copper"]
PLACES = {
    "Whole set": {},
    "Seahorses": {"re": "-0.7453", "im": "0.1127", "span": "0.005", "shading": "relief"},
    "Garland, 1e-27": {
        "re": "-0.7746724469356738074133686169337",
        "im": "0.1374292923409168901429999101185",
        "span": "2.6e-27",
    },
    "Lightning, 1e-3000": {"re": "-4e-3001", "im": "1", "span": "1e-3000", "rotation": "-35"},
}
# The colours have changed once something has been drawn and no afterimage of the old ones shows through.
TIME_TO_SHOW = """async (swatch) => {
    const context = document.getElementById("map").getContext("2d");
    let drawn = false;
    context.drawImage = (...what) => {
        drawn = true;
        CanvasRenderingContext2D.prototype.drawImage.apply(context, what);
    };
    const started = performance.now();
    swatch.click();
    do await new Promise(requestAnimationFrame);
    while (!drawn || !document.getElementById("afterimage").hidden);
    return performance.now() - started;
}"""


def frame_times(browser: Browser, url: str, zoom: int, stretch: float, rounds: int) -> list[tuple[float, float]]:
    """Each frame's script time in milliseconds, by the clock and by its thread's use of a core, from Chromium's trace.

    The view is of the point i, which has detail at every depth.
    """
    viewer = Viewer(browser.new_page(viewport={"width": WIDTH, "height": HEIGHT}))
    page = viewer.page
    span = Decimal(4 * HEIGHT) / 256 / Decimal(2) ** zoom  # so that tiles of that level are shown at full size
    viewer.open(url, re=0, im=1, span=f"{span:.6e}", stretch=stretch, stretchAngle=30).settle()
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


def palette_times(browser: Browser, url: str, place: dict[str, str]) -> list[float]:
    """Milliseconds from a click on each of several swatches until its colours fill a window of 1280 x 720."""
    viewer = Viewer(browser.new_page(viewport={"width": 1280, "height": 720}))
    viewer.open(url, **place).settle().panel("Colour")
    times = [viewer.settle().page.get_by_role("button", name=name).evaluate(TIME_TO_SHOW) for name in PALETTES]
    viewer.page.close()
    assert not viewer.errors, viewer.errors
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--zooms", type=int, nargs="+", default=[3, 3000], help="tile levels (default: 3 3000)")
    parser.add_argument("--rounds", type=int, default=3, help="rounds of dragging and zooming at each (default: 3)")
    parser.add_argument("--only", choices=["frames", "palettes"])
    options = parser.parse_args()
    with tilebrot() as server, chromium() as browser:
        print(f"Chromium {browser.version}, no GPU")
        if options.only != "palettes":
            print(f"\nScript time of a frame at {WIDTH} x {HEIGHT} in ms (target: p95 under {TARGET_MS})\n")
            rows = []
            for zoom, stretch in [*((zoom, 1) for zoom in options.zooms), (options.zooms[-1], 3)]:
                clock, core = np.transpose(frame_times(browser, server.url, zoom, stretch, options.rounds))
                times = [*np.percentile(clock, [50, 95, 100]), np.percentile(core, 95)]
                rows.append([zoom, stretch, len(clock), *(f"{ms:.1f}" for ms in times)])
            print_table(["Zoom", "Stretch", "Frames", "Median", "p95", "Worst", "p95 of the thread's own time"], rows)
        if options.only != "frames":
            print(f"\nTime until a new palette shows at 1280 x 720 in ms (target: {PALETTE_TARGET_MS})\n")
            waits = {name: palette_times(browser, server.url, place) for name, place in PLACES.items()}
            rows = [[name, f"{np.median(times):.0f}", f"{max(times):.0f}"] for name, times in waits.items()]
            print_table(["Place", "Median", "Worst"], rows)


if __name__ == "__main__":
    main()
