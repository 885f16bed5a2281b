import { find } from "../ui/dom.js";
import { overlap } from "../ui/placement.js";

const tabs = [...find("tabs", HTMLElement).querySelectorAll("button")];

/** @param {HTMLElement} tab */
const panelOf = (tab) => find(tab.getAttribute("aria-controls") ?? "", HTMLElement);

/**
 * Opens one panel, or with no id none.
 * @param {string} [id]
 */
export function openPanel(id) {
  for (const tab of tabs) {
    const panel = panelOf(tab);
    if (panel.id !== id && panel.contains(document.activeElement)) tab.focus();
    panel.hidden = panel.id !== id;
    tab.ariaExpanded = String(!panel.hidden);
    if (!panel.hidden) panel.focus();
  }
}

export const openedPanel = () => tabs.map(panelOf).find(({ hidden }) => !hidden);

/**
 * Closes the panel if it hides any of an element.
 * @param {Element} element
 */
export function uncover(element) {
  const panel = openedPanel();
  if (panel && overlap(panel.getBoundingClientRect(), element.getBoundingClientRect())) openPanel();
}

/** On a phone a panel hides half of the map, so it gives way when there is something to watch. */
export function revealMap() {
  if (getComputedStyle(document.body).getPropertyValue("--sheets")) openPanel();
}

export function mountTabs() {
  for (const tab of tabs) {
    const panel = panelOf(tab);
    tab.addEventListener("click", () => openPanel(panel.hidden ? panel.id : undefined));
  }
}
