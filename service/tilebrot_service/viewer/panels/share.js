import { makePyramid, renderBody, renderExr, renderPicture, writeKfr } from "../api/calls.js";
import { access } from "../api/request.js";
import { writeLink } from "../places/link.js";
import { portable } from "../places/settings.js";
import { SNIPPETS } from "../places/snippets.js";
import { find, make, onUse } from "../ui/dom.js";
import { copy, download } from "../ui/hand-over.js";
import { attempt } from "../ui/notices.js";

/** @import { Explorer } from "../explorer.js" */
/** @import { Place } from "../places/link.js" */
/** @import { Size } from "../plane/grid.js" */

const PROTOCOLS = { xyz: "XYZ tiles", tilejson: "TileJSON", iiif: "IIIF", dzi: "Deep Zoom" };

/** @param {Place} place */
const fileName = ({ view }) => `tilebrot-${view.span}`;

/** @param {Place} place */
const linkTo = (place) => new URL(`#${writeLink(place)}`, location.href).href;

/**
 * The size of what is saved or copied.
 * @param {Explorer} explorer
 * @returns {() => Size | undefined} gives it, or has the browser say what is wrong with it
 */
function mountSize(explorer) {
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
  const form = find("picture-form", HTMLFormElement);
  return () => (form.reportValidity() ? { width: width.valueAsNumber, height: height.valueAsNumber } : undefined);
}

/**
 * @param {Explorer} explorer
 * @param {() => Size | undefined} chosenSize
 */
function mountSaving(explorer, chosenSize) {
  /**
   * @param {string} id
   * @param {string} doing
   * @param {string} extension
   * @param {(place: Place, size: Size, signal: AbortSignal) => Promise<BlobPart>} render
   */
  const onSave = (id, doing, extension, render) =>
    onUse(id, () => {
      const [{ place }, size] = [explorer, chosenSize()];
      if (!size) return;
      attempt(doing, async (signal) => download(await render(place, size, signal), `${fileName(place)}.${extension}`));
    });

  onSave("picture-form", "Rendering the picture", "png", async (...asked) => (await renderPicture(...asked)).png);
  onSave("save-exr", "Rendering the numbers", "exr", renderExr);
  onSave("export-kfr", "Exporting the location", "kfr", writeKfr);
}

/**
 * @param {Explorer} explorer
 * @param {() => Size | undefined} chosenSize
 */
function mountSnippets(explorer, chosenSize) {
  const service = new URL(".", location.href).href.replace(/\/$/, "");
  for (const [name, { what, write }] of Object.entries(SNIPPETS)) {
    onUse(`copy-${name}`, () => {
      const place = { view: explorer.place.view, settings: portable(explorer.place.settings) };
      const size = chosenSize();
      if (!size) return;
      copy(
        write({ service, link: linkTo(place), body: renderBody(place, size), keyed: Boolean(access.value.key) }),
        what,
      );
    });
  }
}

/** @param {Explorer} explorer */
function mountElsewhere(explorer) {
  const list = find("pyramid-urls", HTMLElement);
  const isPublic = find("pyramid-public", HTMLInputElement);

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
  isPublic.addEventListener("change", () => list.replaceChildren());
  access.watch(({ key }) => document.body.classList.toggle("keyed", Boolean(key)));
  onUse("pyramid", () =>
    attempt("Making the URLs", async (signal) => {
      const { place } = explorer;
      const { checked } = isPublic;
      const urls = await makePyramid(place, checked, signal);
      if (writeLink(place) !== writeLink(explorer.place) || checked !== isPublic.checked) return;
      list.replaceChildren(...Object.entries(PROTOCOLS).map(([name, label]) => makeRow(label, urls[name])));
      list.scrollIntoView({ block: "nearest" });
    }),
  );
}

/**
 * The ways to take a view away: as a link, a file, a command or a zoomable image.
 * @param {Explorer} explorer
 */
export function mountShare(explorer) {
  const chosenSize = mountSize(explorer);
  mountSaving(explorer, chosenSize);
  mountSnippets(explorer, chosenSize);
  mountElsewhere(explorer);
  onUse("copy-link", () => copy(linkTo(explorer.place), "the link"));
}
