import { mergeBookmarks, readBookmarks, sameBookmark, writeBookmarks } from "../places/bookmarks.js";
import { writeLink } from "../places/link.js";
import { portable } from "../places/settings.js";
import { find, onUse } from "../ui/dom.js";
import { download } from "../ui/hand-over.js";
import { notify } from "../ui/notices.js";
import { Shelf } from "./shelf.js";

/** @import { Explorer } from "../explorer.js" */
/** @import { Bookmark } from "../places/bookmarks.js" */
/** @import { ShowCards } from "./cards.js" */

/**
 * @param {Explorer} explorer
 * @param {ShowCards} showCards
 * @returns {(bookmarks: Bookmark[]) => boolean} adds bookmarks, and says whether they were kept
 */
export function mountBookmarks(explorer, showCards) {
  const name = find("bookmark-name", HTMLInputElement);
  const shelf = new Shelf({ what: "bookmarks", read: readBookmarks, write: writeBookmarks });

  /** @param {Bookmark[]} bookmarks */
  const add = (bookmarks) => shelf.edit((old) => mergeBookmarks(old, bookmarks));

  /** @param {Bookmark} bookmark */
  function remove(bookmark) {
    if (!shelf.edit((old) => old.filter((other) => !sameBookmark(bookmark, other)))) return;
    notify(`Removed “${bookmark.name}”.`, { label: "Undo", run: () => add([bookmark]) });
  }

  /** @type {(bookmark: Bookmark, name: string) => void} */
  const rename = (bookmark, name) =>
    shelf.edit((old) => old.map((other) => (sameBookmark(bookmark, other) ? { ...other, name } : other)));

  shelf.items.watch((bookmarks) => {
    showCards(
      find("bookmarks", HTMLElement),
      bookmarks.map((each) => ({ ...each, own: { remove: () => remove(each), rename: (to) => rename(each, to) } })),
    );
    find("bookmarks-export", HTMLButtonElement).disabled = !bookmarks.length;
  });
  onUse("bookmark-form", () => {
    const { view, settings } = explorer.place;
    const link = writeLink({ view, settings: portable(settings) });
    const today = new Date().toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
    if (add([{ name: name.value.trim() || today, link }])) name.value = "";
  });
  onUse("bookmarks-export", () => download(writeBookmarks(shelf.items.value), "tilebrot-bookmarks.json"));
  return add;
}
