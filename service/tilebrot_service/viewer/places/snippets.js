/** A view as a command or a program. A key is never written into one: it is read from the environment. */

/**
 * @typedef {object} Subject
 * @property {string} service the URL of the service, with no slash at its end
 * @property {string} link the view's, whole
 * @property {{region: object, descriptor: {rows: number, columns: number}}} body for `/v1/render`
 * @property {boolean} keyed whether the service needs a key
 */

const KEY_VARIABLE = "TILEBROT_BEARER";
const FILE = "tilebrot";

/**
 * One word for a POSIX shell, whatever it holds.
 * @param {string} text
 */
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** @param {string} name */
const snakeCase = (name) => name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);

/**
 * @param {unknown} value a text, number or flag, or an object of them
 * @returns {string}
 */
function literal(value) {
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value !== "object" || !value) return JSON.stringify(value);
  return `{${Object.entries(value)
    .map(([name, part]) => `"${name}": ${literal(part)}`)
    .join(", ")}}`;
}

/** @param {Subject} subject */
function curl({ service, body, keyed }) {
  const key = keyed ? ` -H "Authorization: Bearer $${KEY_VARIABLE}"` : "";
  return `curl -fsS -o ${FILE}.png${key} ${quoted(`${service}/v1/render`)} -d ${quoted(JSON.stringify(body))}\n`;
}

/** @param {Subject} subject */
function python({ service, body, keyed }) {
  const { region, descriptor, ...settings } = JSON.parse(JSON.stringify(body));
  const fields = Object.entries({ ...descriptor, ...settings }).map(
    ([name, value]) => `${snakeCase(name)}=${literal(value)}`,
  );
  return [
    ...(keyed ? ["import os", ""] : []),
    "import tilebrot",
    "",
    `with tilebrot.Client(${literal(service)}${keyed ? `, key=os.environ["${KEY_VARIABLE}"]` : ""}) as client:`,
    "    result = client.render(",
    ...[literal(region), ...fields].map((argument) => `        ${argument},`),
    "    )",
    `result.save("${FILE}.png")`,
    "",
  ].join("\n");
}

/** @type {(verb: string, subject: Subject, sides: number[], extension: string) => string} */
const command = (verb, { link, service }, sides, extension) =>
  `tilebrot ${verb} ${quoted(link)} --size ${sides.join("x")} --url ${quoted(service)} -o ${FILE}.${extension}\n`;

/** @param {Subject} subject */
const sidesOf = ({ body: { descriptor } }) => [descriptor.columns, descriptor.rows];

/**
 * A video's sides must be even.
 * @param {number} side
 */
const evened = (side) => side + (side % 2);

/** @type {Record<string, {what: string, write: (subject: Subject) => string}>} */
export const SNIPPETS = {
  curl: { what: "the curl command", write: curl },
  python: { what: "the Python program", write: python },
  poster: { what: "the poster command", write: (subject) => command("render", subject, sidesOf(subject), "png") },
  video: {
    what: "the video command",
    write: (subject) => command("video", subject, sidesOf(subject).map(evened), "mp4"),
  },
};
