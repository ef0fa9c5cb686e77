// What users, models and tools have written or made. None of it is trusted.

import { read, request } from "./api.js";
import { h } from "./dom.js";
import { count, size } from "./format.js";
import { action, problem } from "./widgets.js";

const AT_ONCE = 20;
const MOST_COLOURED = 20_000;
const DEEPEST_INDENT = 20;
const LONGEST_SIDE = 1600;
const MOST_PREVIEWS = 12;
const STRETCH = /[^]{10000}[^\n]*\n?|[^]+/g;
const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"?:?|\{\s*\}|\[\s*\]|[{}[\],]|[^\s"{}[\],]+/g;

/** A run's items at these positions. Many come a batch at a time, from the last if `isNewestFirst`. */
export function storedItems(runId, positions, { labels = {}, isNewestFirst = false } = {}) {
  const left = [...positions];
  const list = h("div.parts");
  const load = async (most) => {
    const batch = isNewestFirst ? left.slice(-most) : left.slice(0, most);
    const { parts } = await read(`runs/${runId}/items?at=${batch}`);
    left.splice(isNewestFirst ? -most : 0, most);
    const blocks = parts.map((part) =>
      storedPart(runId, part, labels[part.position] ?? part.label),
    );
    list[isNewestFirst ? "prepend" : "append"](...blocks);
    if (left.length) list[isNewestFirst ? "before" : "after"](more);
    else more.remove();
  };
  const more = action("button.link", isNewestFirst ? "Show earlier items" : "Show more", () =>
    load(AT_ONCE),
  );
  load(isNewestFirst ? 1 : AT_ONCE).catch((error) => list.append(problem(error.message)));
  return h("div.items", list);
}

function storedPart(runId, part, label) {
  const whole = async () => {
    const { parts } = await read(`runs/${runId}/items?at=${part.position}&whole=true`);
    if (!parts.length) throw new Error("The content has been erased.");
    return parts[0].text;
  };
  return h("div.part", h("h3", label), excerpt({ ...part, whole }), files(part.files));
}

/** The start of a text. If it is cut, a button puts what `whole` gives in its place. */
export function excerpt({ text, length, is_json, whole }) {
  const block = textBlock(text, is_json);
  const showAll = async (button) => {
    const full = textBlock(await whole(), is_json);
    block.replaceWith(full);
    button.remove();
    full.focus();
  };
  return [block, length && action("button.link", `Show all ${count(length)} characters`, showAll)];
}

export function textBlock(text, isJson) {
  const block = (content) => h(isJson ? "pre" : "pre.prose", { tabindex: 0 }, content);
  if (!text) return block(h("span.unknown", "empty"));
  const tokens = isJson ? indented(text) : [text];
  if (text.length <= MOST_COLOURED) return block(isJson ? tokens.map(coloured) : text);
  // The browser then lays out only the stretches that are in view.
  return block(
    tokens
      .join("")
      .match(STRETCH)
      .map((stretch) => h("span.stretch", stretch)),
  );
}

/** It doesn't parse, so large numbers stay exact, and JSON that was cut short works too. */
function indented(json) {
  let depth = 0;
  const newLine = (change) =>
    "\n" + "  ".repeat(Math.min((depth = Math.max(0, depth + change)), DEEPEST_INDENT));
  return (json.match(JSON_TOKEN) ?? []).map((token) => {
    if (token === "{" || token === "[") return token + newLine(1);
    if (token === "}" || token === "]") return newLine(-1) + token;
    if (token === ",") return token + newLine(0);
    return token.endsWith(":") ? `${token} ` : token;
  });
}

function coloured(token) {
  if (token.startsWith('"')) return token.endsWith('": ') ? h("span.key", token) : token;
  return /^[-\w]/.test(token) ? h("span.literal", token) : token;
}

export function files(list) {
  return (
    list.length > 0 &&
    h(
      "div.files",
      list.map((file, at) => fileCard(file, at < MOST_PREVIEWS)),
    )
  );
}

function fileCard(file, hasPreview) {
  const name = file.name ?? file.id;
  const content = async () => (await request(`files/${file.id}`)).blob();
  const card = h(
    "figure",
    h(
      "figcaption",
      action("button.link", name, async () => save(await content(), name)),
      h("span.hint", `${file.media_type}, ${size(file.size)}`),
    ),
  );
  if (hasPreview && file.media_type.startsWith("image/")) {
    content()
      .then((blob) => picture(new Blob([blob], { type: file.media_type }), name))
      .catch(() => h("p.hint", "This image can't be shown."))
      .then((preview) => card.prepend(preview));
  }
  return card;
}

/** The server sends every file as plain bytes, so even this address can't open as a page. */
function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** Only its pixels reach the page. An SVG in an <img> could be opened in a tab, where its scripts run. */
async function picture(blob, name) {
  const image = new Image();
  image.src = await new Promise((resolve) => {
    const reader = new FileReader();
    reader.onloadend = () => resolve(reader.result);
    reader.readAsDataURL(blob);
  });
  await image.decode();
  const scale = Math.min(1, LONGEST_SIDE / Math.max(image.width, image.height));
  const [width, height] = [image.width, image.height].map((side) => Math.ceil(side * scale));
  const canvas = h("canvas", { width, height, role: "img", "aria-label": name });
  canvas.getContext("2d").drawImage(image, 0, 0, width, height);
  return canvas;
}
