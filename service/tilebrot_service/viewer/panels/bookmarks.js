import { mergeBookmarks, readBookmarks, sameBookmark, writeBookmarks } from "../places/bookmarks.js";
import { writeLink } from "../places/link.js";
import { portable } from "../places/settings.js";
import { find, onUse } from "../ui/dom.js";
import { download } from "../ui/hand-over.js";
import { notify, report } from "../ui/notices.js";

/** @import { Explorer } from "../explorer.js" */
/** @import { Bookmark } from "../places/bookmarks.js" */
/** @import { ShowCards } from "./cards.js" */

const ITEM = "tilebrot-bookmarks";

function stored() {
  const text = localStorage.getItem(ITEM);
  return text ? readBookmarks(text) : [];
}

/**
 * @param {Explorer} explorer
 * @param {ShowCards} showCards
 * @returns {(bookmarks: Bookmark[]) => boolean} adds bookmarks, and says whether they were kept
 */
export function mountBookmarks(explorer, showCards) {
  const name = find("bookmark-name", HTMLInputElement);

  /**
   * Each edit starts from what is stored now, which another tab may have changed. What cannot be read is left alone.
   * @param {(bookmarks: Bookmark[]) => Bookmark[]} [edit]
   */
  function update(edit) {
    try {
      if (edit) localStorage.setItem(ITEM, writeBookmarks(edit(stored())));
      const entries = stored().map((bookmark) => ({ ...bookmark, remove: () => remove(bookmark) }));
      showCards(find("bookmarks", HTMLElement), entries);
      find("bookmarks-export", HTMLButtonElement).disabled = !entries.length;
      return true;
    } catch (error) {
      report(error, "This browser's bookmarks cannot be used");
      return false;
    }
  }

  /** @param {Bookmark[]} bookmarks */
  const add = (bookmarks) => update((old) => mergeBookmarks(old, bookmarks));

  /** @param {Bookmark} bookmark */
  function remove(bookmark) {
    if (!update((old) => old.filter((other) => !sameBookmark(bookmark, other)))) return;
    notify(`Removed “${bookmark.name}”.`, { label: "Undo", run: () => add([bookmark]) });
  }

  update();
  addEventListener("storage", ({ key }) => key === ITEM && update());
  onUse("bookmark-form", () => {
    const { view, settings } = explorer.place;
    const link = writeLink({ view, settings: portable(settings) });
    const today = new Date().toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
    if (add([{ name: name.value.trim() || today, link }])) name.value = "";
  });
  onUse("bookmarks-export", () => download(writeBookmarks(stored()), "tilebrot-bookmarks.json"));
  return add;
}
