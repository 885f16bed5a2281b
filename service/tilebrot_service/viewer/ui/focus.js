/** Browsers drop the keyboard's focus to the top of the page when its control is removed, hidden or disabled. */

/** @param {HTMLElement} control */
const isUsable = (control) => control.isConnected && !control.matches(":disabled") && !control.closest("[hidden]");

/**
 * The buttons that share a card or panel with a control: those after it, and then those before it from the nearest.
 * @param {HTMLElement} control
 */
function neighborsOf(control) {
  const buttons = [...(control.closest(".surface")?.querySelectorAll("button") ?? [])];
  const after = buttons.filter((other) => control.compareDocumentPosition(other) & Node.DOCUMENT_POSITION_FOLLOWING);
  return [...after, ...buttons.slice(0, buttons.length - after.length).reverse()];
}

/**
 * Hands the focus to a neighbour whenever that happens.
 * @param {HTMLElement} lastResort
 */
export function keepFocusNear(lastResort) {
  /** @type {{control: HTMLElement, heirs: HTMLElement[]} | undefined} */
  let focused;

  addEventListener("focusin", ({ target }) => {
    if (target instanceof HTMLElement) focused = { control: target, heirs: neighborsOf(target) };
  });
  new MutationObserver(() => {
    if (!focused || isUsable(focused.control)) return;
    const heir = focused.heirs.find(isUsable) ?? lastResort;
    focused = undefined;
    heir.focus({ preventScroll: true });
  }).observe(document.body, { subtree: true, childList: true, attributeFilter: ["hidden", "disabled"] });
}
