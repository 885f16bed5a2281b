/** Bookmarks as they are kept in the browser and exported: the two are the same document. */

/** @typedef {{name: string, link: string}} Bookmark `link` is the part after `#`. */

const FORMAT = "tilebrot-bookmarks";
const VERSION = 1;

/** @param {Bookmark[]} bookmarks */
export const writeBookmarks = (bookmarks) =>
  `${JSON.stringify({ format: FORMAT, version: VERSION, bookmarks }, null, 2)}\n`;

/**
 * @param {string} text
 * @returns {Bookmark[]}
 */
export function readBookmarks(text) {
  let document;
  try {
    document = JSON.parse(text.trim());
  } catch {
    throw new Error("It is not JSON, so it is not a file of Tilebrot bookmarks.");
  }
  if (document?.format !== FORMAT) throw new Error("It is not a file of Tilebrot bookmarks.");
  if (document.version !== VERSION) {
    throw new Error(`The bookmarks are in format ${document.version}, which needs a newer Tilebrot.`);
  }
  const { bookmarks } = document;
  if (!Array.isArray(bookmarks) || !bookmarks.every((b) => typeof b?.name === "string" && typeof b.link === "string")) {
    throw new Error("Each bookmark must have a name and a link.");
  }
  return bookmarks;
}

/**
 * @param {Bookmark} a
 * @param {Bookmark} b
 */
export const sameBookmark = (a, b) => a.name === b.name && a.link === b.link;

/**
 * The new bookmarks in front of the old, with none twice.
 * @param {Bookmark[]} old
 * @param {Bookmark[]} added
 */
export function mergeBookmarks(old, added) {
  return [...added, ...old].filter((one, at, all) => all.findLastIndex((other) => sameBookmark(one, other)) === at);
}
