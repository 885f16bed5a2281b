import { makePyramid, renderPicture } from "../api/calls.js";
import { writeKfr } from "../places/kfr.js";
import { writeLink } from "../places/link.js";
import { find, make, onUse } from "../ui/dom.js";
import { copy, download } from "../ui/hand-over.js";
import { attempt } from "../ui/notices.js";

/** @import { Explorer } from "../explorer.js" */
/** @import { Place } from "../places/link.js" */

const PROTOCOLS = { xyz: "XYZ tiles", tilejson: "TileJSON", iiif: "IIIF", dzi: "Deep Zoom" };

/** @param {Place} place */
const fileName = ({ view }) => `tilebrot-${view.span}`;

/** @param {Explorer} explorer */
function mountPicture(explorer) {
  const preset = find("picture-size", HTMLSelectElement);
  const [width, height] = ["picture-width", "picture-height"].map((id) => find(id, HTMLInputElement));
  const { canvas } = explorer.map;

  function followPreset() {
    if (preset.value === "custom") return;
    const ofWindow = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
    [width.value, height.value] = preset.value ? preset.value.split("x") : ofWindow.map(String);
  }

  new ResizeObserver(followPreset).observe(canvas);
  preset.addEventListener("change", followPreset);
  for (const input of [width, height]) {
    input.addEventListener("input", () => {
      preset.value = "custom";
    });
  }
  onUse("picture-form", () =>
    attempt("Rendering the picture", async (signal) => {
      const { place } = explorer;
      const { png } = await renderPicture(place, { width: width.valueAsNumber, height: height.valueAsNumber }, signal);
      download(png, `${fileName(place)}.png`);
    }),
  );
}

/** @param {Explorer} explorer */
function mountElsewhere(explorer) {
  const list = find("pyramid-urls", HTMLElement);

  /**
   * @param {string} label
   * @param {string} url
   */
  function makeRow(label, url) {
    const input = make("input", { value: url, readOnly: true, onfocus: () => input.select() });
    const onclick = () => copy(url, `the ${label} URL`);
    const button = make("button", { type: "button", ariaLabel: `Copy the ${label} URL`, onclick }, "Copy");
    return make("div", { className: "row" }, make("label", { className: "field" }, label, input), button);
  }

  // The URLs are for one view, and must not be taken for the next one's.
  for (const source of [explorer.camera.view, explorer.settings]) source.watch(() => list.replaceChildren());
  onUse("pyramid", () =>
    attempt("Making the URLs", async (signal) => {
      const { place } = explorer;
      const urls = await makePyramid(place, signal);
      if (writeLink(place) !== writeLink(explorer.place)) return;
      list.replaceChildren(...Object.entries(PROTOCOLS).map(([name, label]) => makeRow(label, urls[name])));
      list.scrollIntoView({ block: "nearest" });
    }),
  );
}

/**
 * The ways to take a view away: as a link, a picture, a location file or a zoomable image.
 * @param {Explorer} explorer
 */
export function mountShare(explorer) {
  mountPicture(explorer);
  mountElsewhere(explorer);
  onUse("copy-link", () => copy(new URL(`#${writeLink(explorer.place)}`, location.href).href, "the link"));
  onUse("export-kfr", () =>
    attempt("Exporting the location", async (signal) => {
      const { place } = explorer;
      const colors = await explorer.colors();
      const iterations = place.settings.maxIterations ?? (await explorer.probe({}, signal)).usage.maxIterations;
      download(writeKfr(place, iterations, colors), `${fileName(place)}.kfr`);
    }),
  );
}
