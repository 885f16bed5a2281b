import { magnification } from "../ui/format.js";
import { notify, report } from "../ui/notices.js";
import { readLink, writeLink } from "./link.js";

/** @import { Explorer } from "../explorer.js" */

const REST_MS = 200;

/**
 * Keeps the address bar and the viewer in step. Each place where the viewer comes to rest is a step of history.
 * @param {Explorer} explorer
 */
export function followLink(explorer) {
  const { camera, settings } = explorer;
  let recorded = "";
  let timer = 0;

  /** @param {string} link */
  function remember(link) {
    recorded = link;
    document.title = `Tilebrot · zoom ${magnification(camera.view.value)}`;
  }

  function open() {
    try {
      const place = readLink(location.hash, explorer.map.aspect);
      explorer.show(place);
      for (const note of place.notes) notify(note);
    } catch (error) {
      report(error, "This link cannot be opened");
    }
    remember(writeLink(explorer.place));
    if (!location.hash) history.replaceState(null, "", `#${recorded}`);
  }

  function record() {
    const link = writeLink(explorer.place);
    if (link === recorded || !camera.resting) return;
    // Going back to "fit" would only fit the colours again and so undo the going back.
    if (recorded.includes("colorPeriod=fit")) history.replaceState(null, "", `#${link}`);
    else history.pushState(null, "", `#${link}`);
    remember(link);
  }

  open();
  addEventListener("hashchange", open);
  for (const source of [camera.view, camera.motion, camera.held, settings]) {
    source.watch(() => {
      clearTimeout(timer);
      timer = setTimeout(record, REST_MS);
    });
  }
}
