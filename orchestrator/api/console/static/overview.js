// Usage over time, today's quotas, and the busiest tools and models.

import { chart } from "./charts.js";
import { h, update } from "./dom.js";
import { compact, count, day, duration, hour, money, percent, plural } from "./format.js";
import { poll } from "./polling.js";
import { atLeast, card, costOf, empty, heading, runsLink, table } from "./widgets.js";

const SPANS = { day: "24 hours", week: "7 days", month: "30 days" };
const NEARLY_FULL = 0.8;

/** Of those that are known. Null if none is. */
const sum = (...values) =>
  values.every((value) => value === null) ? null : values.reduce((a, b) => a + Number(b), 0);
const tokens = (figures) => sum(figures.input_tokens, figures.output_tokens);

// A value is blank, rather than unknown, if there was no call to make it from.
const CHARTS = [
  {
    title: "Tool calls",
    tone: "tool",
    value: ({ tool }) => tool.calls,
    note: ({ tool }) => tool.cache_hits > 0 && `${count(tool.cache_hits)} from the cache`,
  },
  {
    title: "Tool errors",
    tone: "bad",
    value: ({ tool }) => tool.errors,
    note: ({ tool }) =>
      tool.calls > 0 && `${percent(tool.errors / tool.calls)}, and ${count(tool.refusals)} refused`,
  },
  {
    title: "Tool run time, p95",
    tone: "tool",
    format: duration,
    value: ({ tool }) => tool.p95,
    isBlank: ({ tool }) => tool.p95 === null,
  },
  {
    title: "Model calls",
    tone: "model",
    value: ({ model }) => model.calls,
    note: ({ model }) => model.errors > 0 && `${count(model.errors)} failed or cancelled`,
  },
  {
    title: "Tokens",
    tone: "model",
    value: ({ model }) => tokens(model),
    isBlank: ({ model }) => !model.calls,
    note: ({ model }) =>
      [
        model.uncounted_calls > 0 && `${plural(model.uncounted_calls, "call")} uncounted`,
        model.estimated_calls > 0 && `${plural(model.estimated_calls, "call")} estimated`,
      ]
        .filter(Boolean)
        .join(", "),
  },
  {
    title: "Cost",
    tone: "good",
    format: money,
    value: ({ tool, model }) => sum(tool.cost, model.cost),
    isBlank: ({ tool, model }) =>
      [tool, model].every((kind) => kind.cost === null && !kind.unpriced_calls),
    note: ({ tool, model }) => {
      const unpriced = tool.unpriced_calls + model.unpriced_calls;
      return unpriced > 0 && `${plural(unpriced, "call")} unpriced`;
    },
  },
];

const CALLS = ["Calls", (row) => count(row.calls), ".number"];
const P95 = ["p95", (row) => (row.p95 === null ? "–" : duration(row.p95)), ".number.extra"];
const COST = ["Cost", costOf, ".number"];
const TOOL_COLUMNS = [
  ["Tool", (row) => h("span.name", runsLink({ tool: row.name }, row.name)), ".wide.breakable"],
  CALLS,
  ["Errors", (row) => failedRuns(row, row.errors), ".number"],
  ["Refused", (row) => failedRuns(row, row.refusals), ".number.extra"],
  P95,
  COST,
];
const MODEL_COLUMNS = [
  ["Model", (row) => h("span.name", row.name), ".wide.breakable"],
  CALLS,
  ["Errors", (row) => count(row.errors), ".number.extra"],
  ["Tokens", (row) => atLeast(tokens(row), compact, row.uncounted_calls), ".number"],
  P95,
  COST,
];
const QUOTA_COLUMNS = [
  ["Quota", (use) => (use.tool ? h("span.name", use.tool) : "tokens"), ".breakable"],
  ["Of", holder, ".breakable.subtle"],
  ["Use", meter, ".extra"],
  ["Used", (use) => `${count(use.used)} of ${count(use.quota)}`, ".number"],
];

export async function showOverview({ root, signal, query }) {
  const span = query.get("span") ?? "day";
  const choice = ([name, text]) =>
    h("a", { href: `#/?span=${name}`, "aria-current": name === span && "true" }, text);
  const content = h("div.stack");
  root.append(heading("Overview", h("div.periods", Object.entries(SPANS).map(choice))), content);
  await poll(`overview?${new URLSearchParams({ span })}`, { seconds: 5, signal }, (overview) => {
    const { busiest, quotas, time_zone } = overview;
    const listing = (title, columns, rows, nothing) =>
      card(title, rows.length ? table(columns, rows) : empty(nothing));
    update(
      content,
      h(
        "div.charts",
        CHARTS.map((each) => chartOf(each, overview)),
      ),
      h(
        "div.columns",
        listing("Busiest tools", TOOL_COLUMNS, busiest.tool, "No tool was called in this time."),
        h(
          "div.stack",
          listing(
            "Busiest models",
            MODEL_COLUMNS,
            busiest.model,
            "No model was called in this time.",
          ),
          listing("Fullest quotas today", QUOTA_COLUMNS, quotas, "No quota has been used today."),
        ),
      ),
      h("p.hint", `Calls count when they end. Hours and days are those of ${time_zone}.`),
    );
  });
}

function chartOf({ title, tone, value, note, isBlank, format }, { total, series, period }) {
  const reading = (figures) => (isBlank?.(figures) ? "–" : (format ?? count)(value(figures)));
  // A start is on the zone's wall clock already, so it is shown as it is.
  const label = ({ start }) => (period === "hour" ? hour : day)(`${start}Z`);
  const points = series.map((point) => ({
    label: label(point),
    value: value(point),
    reading: reading(point),
  }));
  return chart({
    title,
    tone,
    total: reading(total),
    note: note?.(total),
    points,
    tick: format ?? compact,
  });
}

function failedRuns({ name }, calls) {
  return calls ? runsLink({ tool: name, failed: true }, count(calls)) : "0";
}

function holder({ scope, service, user_id, group_id }) {
  if (scope === "everyone") return "everyone";
  if (scope === "service") return runsLink({ service }, `service ${service}`);
  if (scope === "user" && !user_id) return `calls with no user, in ${service}`;
  const name = user_id ?? group_id;
  return runsLink({ service, [scope]: name }, [
    `${scope} `,
    h("bdi", name),
    " ",
    h("span.hint", `in ${service}`),
  ]);
}

function meter({ used, quota }) {
  const share = quota ? Math.min(used / quota, 1) : 1;
  const tone = share === 1 ? "bad" : share >= NEARLY_FULL ? "warn" : "tool";
  return h(
    `span.meter.${tone}`,
    { role: "img", "aria-label": percent(share) },
    h("i", { "--share": share }),
  );
}
