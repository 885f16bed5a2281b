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

/** @typedef {"location" | "palette" | "bookmarks"} Kind */

/** @type {Record<string, Kind>} The kind that each button asks for. */
const BUTTONS = { "open-location": "location", "open-palette": "palette", "bookmarks-import": "bookmarks" };

/**
 * The likeliest kind of a dropped file. Only its name tells a `.kfp` palette from a `.kfr` location.
 * @param {File} file
 * @returns {Kind}
 */
function kindOf({ name }) {
  if (/\.(map|gpl|ggr|kfp|ugr)$/i.test(name)) return "palette";
  return /\.json$/i.test(name) ? "bookmarks" : "location";
}

/**
 * The place in a file's request. With no colours of its own it is equalised, which suits any depth.
 * @param {Record<string, any>} request
 * @param {number} aspect
 */
function placeIn(request, aspect) {
  const colored = request.palette ?? request.colorPeriod ?? request.colorCurve;
  return readRequest(colored ? request : { ...request, colorCurve: "equalize" }, aspect);
}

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
      const place = request && placeIn(request, explorer.map.aspect);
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

  /** @type {Record<Kind, (file: File, signal: AbortSignal) => Promise<void>>} */
  const readers = {
    location: openLocations,
    palette: async (file, signal) => addPalettes(await readPalettes(file, signal)),
    async bookmarks(file) {
      const bookmarks = readBookmarks(await file.text());
      if (addBookmarks(bookmarks)) notify(`Imported ${bookmarks.length} bookmark${bookmarks.length === 1 ? "" : "s"}.`);
    },
  };

  /**
   * Reads a file as the kind that was asked for, then as its name suggests, and last as a location, which the service
   * knows by its content. If all fail, the first failure is the one to tell.
   * @type {(file: File, asked: Kind, signal: AbortSignal) => Promise<void>}
   */
  async function open(file, asked, signal) {
    if (!file.size) throw new Error("The file is empty.");
    const failures = [];
    for (const kind of new Set(/** @type {Kind[]} */ ([asked, kindOf(file), "location"]))) {
      try {
        return await readers[kind](file, signal);
      } catch (error) {
        signal.throwIfAborted();
        failures.push(error);
      }
    }
    throw failures[0];
  }

  /**
   * @param {FileList | null | undefined} files
   * @param {Kind} [asked]
   */
  async function openAll(files, asked) {
    for (const file of [...(files ?? [])]) {
      await attempt(
        `Opening ${file.name}`,
        (signal) => open(file, asked ?? kindOf(file), signal),
        explorer.beginSearch(),
      );
    }
  }

  for (const [id, kind] of Object.entries(BUTTONS)) {
    onUse(id, () => {
      chooser.dataset.kind = kind;
      chooser.click();
    });
  }
  chooser.addEventListener("change", () => {
    openAll(chooser.files, /** @type {Kind | undefined} */ (chooser.dataset.kind));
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
