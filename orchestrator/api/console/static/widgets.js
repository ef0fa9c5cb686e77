// The pieces that pages share.

import { h } from "./dom.js";
import { count, fullMoment, moment, money, UNKNOWN, words } from "./format.js";

const TONES = {
  ok: "good",
  completed: "good",
  running: "busy",
  queued: "warn",
  waiting: "warn",
  cancelled: "plain",
};

/** Of a status or an outcome. All that aren't listed are failures. */
export const toneOf = (status) => TONES[status] ?? "bad";
export const badge = (status, tone = toneOf(status)) => h(`span.badge.${tone}`, words(status));

export const heading = (title, ...actions) => h("div.heading", h("h1", title), actions);
export const card = (title, ...content) =>
  h("section.card", { "aria-label": title }, h("h2", title), content);
export const empty = (headline, ...advice) =>
  h("div.empty", h("p", headline), advice.length > 0 && h("p.hint", advice));
export const problem = (message) => h("p.notice.bad", { role: "alert" }, message);
export const timestamp = (time) =>
  h("time", { datetime: time, title: fullMoment(time) }, moment(time));

export const runsLink = (filter, text) =>
  h("a", { href: `#/runs?${new URLSearchParams(filter)}` }, text);
export const toolLink = (name) =>
  h("a.name", { href: `#/catalog/${encodeURIComponent(name)}` }, name);

/** Just the text, if toolq doesn't know where Flower is. */
export function flowerLink(flower, path, text) {
  if (!flower) return text;
  const href = [flower, ...path.map(encodeURIComponent)].join("/");
  return h("a.outside", { href, target: "_blank", rel: "noreferrer" }, text);
}

/** A sum that leaves out some calls, whose share is unknown, is marked as a lower bound. */
export function atLeast(sum, format, leftOut) {
  if (sum === null || !leftOut) return format(sum);
  return h("span", { title: `Unknown for ${count(leftOut)} of the calls` }, `≥ ${format(sum)}`);
}

/** Calls that never ran have no cost, which isn't the same as an unknown one. */
export const costOf = ({ cost, unpriced_calls }) =>
  cost === null && !unpriced_calls ? "–" : atLeast(cost, money, unpriced_calls);

/** Names and values. One whose value is null or false is left out. */
export function facts(values) {
  const given = Object.entries(values).filter(([, value]) => value || value === 0);
  return h(
    "dl.facts",
    given.map(([name, value]) => h("div", h("dt", name), h("dd", dimmed(value)))),
  );
}

/** Each column is `[title, cell, classes]`. `.number` aligns right, and `.extra` goes on a narrow screen. */
export function table(columns, rows) {
  const head = columns.map(([title, , classes = ""]) => h(`th${classes}`, { scope: "col" }, title));
  const cells = (row) =>
    columns.map(([, cell, classes = ""]) => h(`td${classes}`, dimmed(cell(row))));
  return h(
    "div.table",
    h(
      "table",
      h("thead", h("tr", head)),
      h(
        "tbody",
        rows.map((row) => h("tr", cells(row))),
      ),
    ),
  );
}

/** A button that waits for its work, and shows beside itself why that failed. */
export function action(selector, text, work) {
  const onclick = async ({ currentTarget: button }) => {
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true"; // Unlike `disabled`, this keeps the focus.
    if (button.nextElementSibling?.role === "alert") button.nextElementSibling.remove();
    try {
      await work(button);
    } catch (error) {
      button.after(problem(error.message));
    }
    button.ariaDisabled = null;
  };
  return h(selector, { type: "button", onclick }, text);
}

export function dimmed(value) {
  return value === UNKNOWN ? h("span.unknown", value) : value;
}
