// Runs, newest first, and the search among them.

import { read } from "./api.js";
import { h, update } from "./dom.js";
import { count, duration, fullMoment, secondsBetween } from "./format.js";
import {
  atLeast,
  badge,
  costOf,
  empty,
  heading,
  problem,
  runsLink,
  table,
  timestamp,
} from "./widgets.js";

const STATUSES = ["queued", "running", "completed", "failed", "cancelled", "interrupted"];
const MOST_TOOLS = 3;

// If a call's id was searched for, the link leads to that call.
const columns = (soughtId) => [
  [
    "Started",
    (run) =>
      h(
        "a.cover",
        { href: `#/runs/${encodeURIComponent(soughtId ?? run.id)}` },
        timestamp(run.created_at),
      ),
    ".whole",
  ],
  ["Status", (run) => badge(run.status)],
  ["Service", (run) => runsLink({ service: run.service }, run.service), ".extra.clip.subtle"],
  ["User", (run) => run.user && runsLink({ user: run.user }, run.user), ".extra.clip.subtle"],
  ["Tool calls", toolsOf, ".wide"],
  ["Tokens", tokensOf, ".number.extra"],
  ["Cost", costOf, ".number.extra"],
  [
    "Took",
    (run) => run.ended_at && duration(secondsBetween(run.created_at, run.ended_at)),
    ".number.extra",
  ],
];

export async function showRuns({ root, signal, query }) {
  const results = h("div.results");
  const search = async () => {
    try {
      update(results, listing(await read(`runs?${query}`, { signal }), query));
    } catch (error) {
      update(results, problem(error.message));
    }
  };
  root.append(heading("Runs"), searchForm(query, search), results);
  await search();
}

function searchForm(query, searchAgain) {
  const field = (name, label, placeholder) =>
    h(
      `label.${name}`,
      label,
      h("input", { name, placeholder, value: query.get(name), spellcheck: "false" }),
    );
  const option = (status) =>
    h("option", { value: status, selected: status === query.get("status") }, status);
  const onsubmit = (event) => {
    event.preventDefault();
    const given = [...new FormData(event.target)].filter(([, value]) => value);
    const asked = new URLSearchParams(given).toString();
    if (asked === query.toString()) searchAgain();
    else location.hash = `#/runs?${asked}`;
  };
  return h(
    "form.search",
    { role: "search", onsubmit },
    field("id", "Run or call id", "resp_…, chatcmpl-…"),
    field("service", "Service"),
    field("user", "User"),
    field("group", "Group"),
    field("tool", "Tool"),
    h(
      "label",
      "Status",
      h("select", { name: "status" }, h("option", { value: "" }, "any"), STATUSES.map(option)),
    ),
    h(
      "label.check",
      h("input", {
        type: "checkbox",
        name: "failed",
        value: "true",
        checked: query.get("failed") === "true",
      }),
      "Failed calls",
    ),
    h("button.primary", "Search"),
  );
}

function listing({ runs, next }, query) {
  const pageLink = (before, text) => {
    const filter = [...query].filter(([name]) => name !== "before");
    return h(
      "a.button",
      { href: `#/runs?${new URLSearchParams(before ? [...filter, ["before", before]] : filter)}` },
      text,
    );
  };
  const stoppedShort = next && next.before !== runs.at(-1)?.id;
  return [
    h(
      "div.card.flush",
      runs.length ? table(columns(query.get("id")?.trim()), runs) : nothingFound(query, next),
    ),
    h(
      "div.pager",
      query.has("before") && pageLink(null, "Newest"),
      stoppedShort && h("span.hint", `Searched back to ${fullMoment(next.time)}.`),
      next && pageLink(next.before, stoppedShort ? "Search further" : "Older"),
    ),
  ];
}

function nothingFound(query, next) {
  if (next) return empty("No run matches so far.");
  if (query.size)
    return empty(
      "No run matches.",
      "Names must match exactly. ",
      h("a", { href: "#/runs" }, "Show all runs"),
    );
  return empty(
    "No runs yet.",
    "Send a conversation, or ",
    h("a", { href: "#/catalog" }, "try a tool"),
    ".",
  );
}

function toolsOf({ tools, failed_calls }) {
  const chip = ([tool, calls]) =>
    h("span.chip", tool, calls > 1 && h("span.hint", ` ×${count(calls)}`));
  return h(
    "div.chips",
    tools.slice(0, MOST_TOOLS).map(chip),
    tools.length > MOST_TOOLS && h("span.hint", `+${tools.length - MOST_TOOLS} more`),
    failed_calls > 0 && h("span.alarm", `${count(failed_calls)} failed`),
  );
}

export function tokensOf(run) {
  const format = run.estimated_calls > 0 ? (tokens) => `~${count(tokens)}` : count;
  return run.model_calls > 0 && atLeast(run.tokens, format, run.uncounted_calls);
}
