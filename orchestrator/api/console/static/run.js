// One run: who asked what, its waterfall, and how it ended. It is live until the run ends.

import * as api from "./api.js";
import { storedItems } from "./content.js";
import { h, update } from "./dom.js";
import { duration, secondsBetween, words } from "./format.js";
import { poll } from "./polling.js";
import { tokensOf } from "./runs.js";
import { Waterfall } from "./waterfall.js";
import { action, badge, card, costOf, facts, heading, runsLink, timestamp } from "./widgets.js";

const TERMS = 0; // The position of the item that holds any instructions.

export async function showRun({ root, signal, id }) {
  const head = h("div.stack");
  const ends = h("div.columns");
  const waterfall = new Waterfall(id);
  let hasAsked = false;
  await poll(`runs/${encodeURIComponent(id)}`, { seconds: 1, signal }, ({ timeline, flower }) => {
    const { run } = timeline;
    if (!head.isConnected) root.append(head, ends, waterfall.element);
    update(head, summary(timeline));
    waterfall.show({ ...timeline, flower });
    if (!timeline.has_content) {
      ends.replaceChildren();
    } else if (!hasAsked && timeline.request.length) {
      ends.append(requestCard(timeline));
      hasAsked = true;
    }
    if (timeline.ending.length) ends.append(card("Outcome", storedItems(run.id, timeline.ending)));
    return !run.ended_at;
  });
}

function requestCard({ run, request }) {
  return card(
    "Request",
    storedItems(run.id, [TERMS]),
    storedItems(run.id, request, { isNewestFirst: true }),
  );
}

function summary({ run, now, has_content }) {
  const cancel = async () => {
    if (confirm("Cancel this run? Its open calls are stopped.")) {
      await api.request(`runs/${run.id}/cancel`, { method: "POST" });
    }
  };
  const filter = (name) => run[name] && runsLink({ [name]: run[name] }, run[name]);
  const why = run.stored ? "has been erased" : "was not stored";
  return [
    heading(
      ["Run ", h("code", run.id), badge(run.status)],
      !run.ended_at && action("button.danger", "Cancel run", cancel),
    ),
    h(
      "div.card",
      facts({
        Started: timestamp(run.created_at),
        [run.ended_at ? "Took" : "So far"]: duration(
          secondsBetween(run.created_at, run.ended_at ?? now),
        ),
        Kind: words(run.kind) + (run.background ? ", background" : ""),
        Service: filter("service"),
        User: filter("user"),
        Group: filter("group"),
        Tokens: tokensOf(run),
        Cost: costOf(run),
        Error: run.error_code && h("span.alarm", words(run.error_code)),
        Follows: run.previous_id && h("a", { href: `#/runs/${run.previous_id}` }, "an earlier run"),
        Conversation: run.conversation_id && h("code", `conv_${run.conversation_id}`),
      }),
    ),
    !has_content && h("p.notice", `This run's content ${why}. Its timings and usage remain.`),
  ];
}
