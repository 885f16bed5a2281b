import { magnification } from "../ui/format.js";
import { notify, report } from "../ui/notices.js";
import { needsFormulas, readLink, writeLink } from "./link.js";
import { isUnsettled } from "./settings.js";

/** @import { Explorer } from "../explorer.js" */

const REST_MS = 200;

/**
 * Keeps the address bar and the viewer in step. Each place where the viewer comes to rest is a step of history. The step
 * is begun as soon as the viewer leaves the last one, so that Back returns there even on the way.
 * @param {Explorer} explorer
 */
export function followLink(explorer) {
  const { camera, settings } = explorer;
  let recorded = "";
  /** Whether the present step still waits for its place. */
  let underWay = false;
  let timer = 0;

  function rest() {
    recorded = writeLink(explorer.place);
    // Going back to "fit" would only fit the colours again, so its step waits for the numbers.
    underWay = isUnsettled(settings.value);
    document.title = `Tilebrot · zoom ${magnification(camera.view.value)}`;
  }

  const write = () => history.replaceState(explorer.memory, "", `#${writeLink(explorer.place)}`);

  async function open() {
    if (needsFormulas(location.hash)) await explorer.formulas;
    try {
      const place = readLink(location.hash, explorer.map.aspect);
      explorer.show(place, history.state ?? {});
      for (const note of place.notes) notify(note);
    } catch (error) {
      report(error, "This link cannot be opened");
    }
    rest();
    if (!location.hash) write();
  }

  function leave() {
    if (!recorded || underWay || writeLink(explorer.place) === recorded) return;
    underWay = true;
    history.pushState(history.state, "");
  }

  function arrive() {
    if (!underWay || !camera.resting) return;
    write();
    rest();
  }

  open();
  addEventListener("popstate", open);
  for (const source of [camera.view, camera.motion, camera.held, settings]) {
    source.watch(() => {
      // A view and its settings change one after the other, and only both together are a place.
      queueMicrotask(leave);
      clearTimeout(timer);
      timer = setTimeout(arrive, REST_MS);
    });
  }
  // A flight knows its end, so a reload or Forward can go there.
  camera.motion.watch(() => queueMicrotask(() => underWay && camera.flying && write()));
}
