// Each pool, with its queue and its workers.

import { h, update } from "./dom.js";
import { count, duration } from "./format.js";
import { poll } from "./polling.js";
import { badge, facts, flowerLink, heading, table, timestamp, toolLink } from "./widgets.js";

const SILENT_AFTER = 3;
const MOST_TOOLS = 24;

const isSilent = (worker) => worker.silent_for > SILENT_AFTER;

export async function showPools({ root, signal }) {
  await poll("pools", { seconds: 1, signal }, ({ pools, flower }) => {
    update(
      root,
      heading("Pools", flower && flowerLink(flower, [], "Flower")),
      pools.map((pool) => poolCard(pool, flower)),
    );
  });
}

function poolCard(pool, flower) {
  const columns = [
    [
      "Worker",
      (worker) => flowerLink(flower, ["worker", worker.name], worker.name),
      ".wide.breakable",
    ],
    ["Up since", (worker) => timestamp(worker.started_at), ".whole.extra"],
    [
      "State",
      (worker) =>
        isSilent(worker)
          ? badge(`silent for ${duration(Math.round(worker.silent_for))}`)
          : badge("alive", "good"),
    ],
    ["Running", (worker) => count(worker.running), ".number"],
  ];
  const unlisted = pool.tools.length - MOST_TOOLS;
  return h(
    "section.card.pool",
    { "aria-label": pool.name },
    h("h2", pool.name, state(pool)),
    facts({
      Running: count(pool.running),
      Queued: count(pool.queued),
      "Oldest wait": pool.queued ? duration(pool.oldest_wait) : "–",
      "Held back": h(
        "span",
        { title: "By a limit, a tool's state or a retry's pause. More workers wouldn't help." },
        count(pool.waiting),
      ),
    }),
    pool.tools.length > 0 &&
      h(
        "div.chips",
        pool.tools.slice(0, MOST_TOOLS).map((name) => h("span.chip.subtle", toolLink(name))),
        unlisted > 0 && h("a", { href: "#/catalog" }, `+${unlisted} more`),
      ),
    pool.workers.length
      ? table(columns, pool.workers)
      : h("p.hint", "Start a worker with ", h("code", `toolq worker --pool ${pool.name}`), "."),
  );
}

function state({ workers, running, oldest_wait }) {
  if (workers.every(isSilent)) return badge("no worker", "bad");
  if (oldest_wait > 1) return badge("backed up", "warn");
  return running ? badge("working", "busy") : badge("idle", "plain");
}
