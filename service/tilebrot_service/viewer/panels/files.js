import { readLocations, readPalettes } from "../api/calls.js";
import { readBookmarks } from "../places/bookmarks.js";
import { readRequest, writeLink } from "../places/link.js";
import { find, onUse } from "../ui/dom.js";
import { attempt, notify } from "../ui/notices.js";
import { openPanel } from "./tabs.js";

/** @import { Palette } from "../api/calls.js" */
/** @import { Explorer } from "../explorer.js" */
/** @import { Bookmark } from "../places/bookmarks.js" */
/** @import { ShowCards } from "./cards.js" */

/** Only its name tells a `.kfp` palette from a `.kfr` location. The service knows the formats by their content. */
const PALETTE_FILE = /\.(map|gpl|ggr|kfp|ugr)$/i;
const BOOKMARK_FILE = /\.json$/i;

/**
 * Opens files that are dropped on the page or chosen.
 * @param {Explorer} explorer
 * @param {object} lists
 * @param {ShowCards} lists.showCards
 * @param {(bookmarks: Bookmark[]) => boolean} lists.addBookmarks
 * @param {(palettes: Palette[]) => void} lists.addPalettes
 */
export function mountFiles(explorer, { showCards, addBookmarks, addPalettes }) {
  const chooser = find("file", HTMLInputElement);
  const hint = find("drop-hint", HTMLElement);

  /** @type {(file: File, signal: AbortSignal) => Promise<void>} */
  async function openLocations(file, signal) {
    const entries = (await readLocations(file, signal)).map(({ name, request, refused, notes = [] }) => {
      const place = request && readRequest(request, explorer.map.aspect);
      return { name, place, refused, link: place ? writeLink(place) : "", notes: [...notes, ...(place?.notes ?? [])] };
    });
    const [first] = entries;
    if (entries.length === 1 && first.place) {
      explorer.visit(first.place, "jump");
      for (const note of first.notes) notify(note);
      return;
    }
    find("file-name", HTMLElement).textContent = file.name;
    showCards(find("file-places", HTMLElement), entries);
    find("from-file", HTMLElement).hidden = false;
    openPanel("places");
    find("from-file", HTMLElement).scrollIntoView();
  }

  /** @param {File} file */
  const open = (file) =>
    attempt(`Opening ${file.name}`, async (signal) => {
      if (PALETTE_FILE.test(file.name)) return addPalettes(await readPalettes(file, signal));
      if (!BOOKMARK_FILE.test(file.name)) return openLocations(file, signal);
      const bookmarks = readBookmarks(await file.text());
      if (addBookmarks(bookmarks)) notify(`Imported ${bookmarks.length} bookmark${bookmarks.length === 1 ? "" : "s"}.`);
    });

  /** @param {FileList | null | undefined} files */
  async function openAll(files) {
    for (const file of [...(files ?? [])]) await open(file);
  }

  for (const id of ["open-location", "open-palette", "bookmarks-import"]) onUse(id, () => chooser.click());
  chooser.addEventListener("change", () => {
    openAll(chooser.files);
    chooser.value = "";
  });
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      hint.hidden = type !== "dragover";
      if (type === "drop") openAll(event.dataTransfer.files);
    });
  }
}
