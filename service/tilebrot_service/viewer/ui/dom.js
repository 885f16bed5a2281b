/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} kind
 */
export function find(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof kind)) throw new Error(`The page has no ${kind.name} called ${id}.`);
  return element;
}

/**
 * A new element. Strings among its children stay text.
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[K]}
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * A button that shows only an icon.
 * @param {string} icon
 * @param {string} label
 * @param {() => void} onclick
 */
export function iconButton(icon, label, onclick) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  use.setAttribute("href", `viewer/icons.svg#${icon}`);
  svg.append(use);
  return make("button", { type: "button", className: "icon", title: label, ariaLabel: label, onclick }, svg);
}

/**
 * A button that removes an item of a list. The next item moves under the pointer, so the second half of a double click
 * is ignored.
 * @param {string} name
 * @param {() => void} remove
 */
export function removeButton(name, remove) {
  /** @param {MouseEvent} event */
  const ignoreSecond = (event) => event.detail > 1 && event.stopPropagation();
  const button = iconButton("close", `Remove ${name}`, () => {
    addEventListener("click", ignoreSecond, { capture: true, once: true });
    remove();
  });
  button.classList.add("remove");
  return button;
}

/**
 * The `d` of an SVG path.
 * @param {number[][]} points
 */
export const pathThrough = (points) => points.map((point, index) => `${index ? "L" : "M"}${point}`).join("");

/**
 * Runs `handler` when a button is pressed or a form is sent.
 * @param {string} id
 * @param {() => unknown} handler
 */
export function onUse(id, handler) {
  const element = find(id, HTMLElement);
  element.addEventListener(element instanceof HTMLFormElement ? "submit" : "click", (event) => {
    event.preventDefault();
    handler();
  });
}

/**
 * @param {HTMLElement} list
 * @param {Record<string, string>} facts
 */
export function showFacts(list, facts) {
  list.replaceChildren(
    ...Object.entries(facts).flatMap(([term, text]) => [make("dt", {}, term), make("dd", {}, text)]),
  );
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Blob} png
 */
export async function showPicture(canvas, png) {
  canvas.getContext("bitmaprenderer")?.transferFromImageBitmap(await createImageBitmap(png));
  canvas.classList.add("drawn");
}
