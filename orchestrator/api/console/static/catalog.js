// The tools that the pools serve, the plugins that failed to load, and one tool's page.

import { read } from "./api.js";
import { textBlock } from "./content.js";
import { h, update } from "./dom.js";
import { duration, plural } from "./format.js";
import { poll } from "./polling.js";
import { trial } from "./trial.js";
import { badge, card, empty, facts, heading, runsLink, table, toolLink } from "./widgets.js";

const COLUMNS = [
  ["Tool", (tool) => toolLink(tool.name), ".whole"],
  ["Description", (tool) => h("span.line-clamp", tool.description), ".wide"],
  ["Traits", traits, ".extra.whole"],
  ["Pool", (tool) => tool.pool, ".extra.whole"],
  ["Timeout", (tool) => duration(tool.timeout_ms / 1000), ".number.extra"],
];

export async function showCatalog({ root, signal }) {
  let catalog;
  const content = h("div.stack");
  const show = () =>
    catalog && update(content, loadErrors(catalog.errors), listing(catalog, filter.value));
  const filter = h("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter the tools",
    oninput: show,
  });
  root.append(heading("Catalog", filter), content);
  await poll("catalog", { seconds: 5, signal }, (fresh) => {
    catalog = fresh;
    show();
  });
}

export async function showTool({ root, signal, id }) {
  const tool = (await read("catalog", { signal })).tools.find(({ name }) => name === id);
  if (!tool) throw new Error(`No pool serves a tool named ${id}.`);
  const about = card(
    "About",
    tool.description && h("p.description", tool.description),
    facts({
      Pool: tool.pool,
      Steps: tool.steps.join(" → "),
      Timeout: duration(tool.timeout_ms / 1000),
      Plugin: tool.plugin,
      Version: tool.version && h("code", tool.version),
      Aliases: tool.aliases.join(", "),
    }),
    h(
      "details",
      h("summary", "JSON Schema of its arguments"),
      textBlock(JSON.stringify(tool.parameters), true),
    ),
  );
  root.append(
    heading([tool.name, traits(tool)], runsLink({ tool: tool.name }, "Runs that called it")),
    h("div.columns.top", about, trial(tool, signal)),
  );
}

function loadErrors(errors) {
  const entry = ({ plugin, message }) =>
    h("div.part", h("h3.name", plugin), textBlock(message, false));
  return h(
    "section.card.faulty",
    { "aria-label": "Load errors", hidden: !errors.length },
    h("h2", plural(errors.length, "load error")),
    errors.map(entry),
  );
}

function listing({ tools, is_loaded }, filter) {
  const sought = filter.trim().toLowerCase();
  const found = tools.filter((tool) =>
    `${tool.name} ${tool.description}`.toLowerCase().includes(sought),
  );
  if (found.length) return h("div.card.flush", table(COLUMNS, found));
  if (tools.length) return h("div.card", empty("No tool matches."));
  if (is_loaded)
    return h("div.card", empty("No tools.", "Put a plugin in ", h("code", "server-tools/"), "."));
  return h(
    "div.card",
    empty(
      "No worker has published its tools yet.",
      "Start one with ",
      h("code", "toolq worker"),
      ".",
    ),
  );
}

function traits(tool) {
  const held = {
    chain: tool.steps.length,
    idempotent: tool.idempotent,
    approval: tool.needs_approval,
    restricted: tool.is_restricted,
  };
  return h(
    "span.traits",
    Object.keys(held)
      .filter((trait) => held[trait])
      .map((trait) => badge(trait, "plain")),
  );
}
