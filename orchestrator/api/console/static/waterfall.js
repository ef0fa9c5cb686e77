// A run's model and tool calls along its time. Each row opens to the call's details.

import { storedItems } from "./content.js";
import { h, update } from "./dom.js";
import { count, duration, money, roundUp, secondsBetween } from "./format.js";
import { badge, empty, facts, flowerLink, toneOf, toolLink } from "./widgets.js";

const MOST_TICKS = 6;

export class Waterfall {
  #rows = new Map();
  #axis = h("div.axis");
  #list = h("div.steps", { onkeydown: moveFocus });
  #nothing = empty("This run has made no calls.");
  #soughtId;

  /** If the id is a call's, its row is opened. */
  constructor(soughtId) {
    this.#soughtId = soughtId;
    const key = (kind, text) => h("span", h(`i.swatch.${kind}`), text);
    const legend = h(
      "div.legend",
      key("model", "model"),
      key("tool", "tool"),
      key("wait", "waiting"),
    );
    this.element = h(
      "section.card.flush.waterfall",
      { "aria-label": "Calls" },
      h("div.line.scale", h("div.label", h("h2", "Calls"), legend), this.#axis),
      this.#list,
      this.#nothing,
    );
  }

  show(timeline) {
    const { run, now } = timeline;
    const span = Math.max(secondsBetween(run.created_at, run.ended_at ?? now), 0.001);
    // Bars are placed in seconds, so those of ended calls needn't change as the run grows.
    this.element.style.setProperty("--span", span);
    const tick = tickFor(span);
    this.element.style.setProperty("--tick", tick);
    const times = Array.from({ length: Math.floor(span / tick) + 1 }, (_, number) => number * tick);
    update(
      this.#axis,
      times.map((time) => h("span", { "--at": time }, time ? duration(time) : "0")),
    );

    const rows = new Map(
      timeline.steps.map((step) => [step.id, this.#rows.get(step.id) ?? new Row()]),
    );
    for (const [id, row] of this.#rows) if (!rows.has(id)) row.element.remove();
    let previous = null;
    for (const step of timeline.steps) {
      const row = rows.get(step.id);
      row.show(step, timeline);
      if (!row.element.isConnected) {
        if (previous) previous.after(row.element);
        else this.#list.prepend(row.element);
        if (step.kind === "tool" && this.#soughtId.endsWith(step.id)) row.reveal();
        else if (run.kind === "direct_call" && !step.parent_id) row.element.open = true;
      }
      previous = row.element;
    }
    this.#rows = rows;
    this.#nothing.hidden = rows.size > 0;
  }
}

class Row {
  #summary = h("summary.line");
  #facts = h("div");
  #content = h("div");
  #shown = {};
  #step;
  #timeline;
  element = h("details.step", { ontoggle: () => this.#showDetails() }, this.#summary);

  show(step, timeline) {
    this.#step = step;
    this.#timeline = timeline;
    if (!this.#hasChanged("step", [step, timeline.has_content, step.ended_at ?? timeline.now]))
      return;
    update(this.#summary, line(step, timeline));
    this.#showDetails();
  }

  reveal() {
    this.element.open = true;
    this.#summary.focus();
  }

  #showDetails() {
    if (!this.element.open) return;
    const [step, { run, flower, has_content }] = [this.#step, this.#timeline];
    if (!this.#facts.isConnected) this.element.append(h("div.details", this.#facts, this.#content));
    update(this.#facts, step.kind === "model" ? modelFacts(step) : toolFacts(step, flower));
    const positions = has_content ? step.positions : [];
    if (!this.#hasChanged("positions", positions)) return;
    const labels = step.kind === "tool" ? { [positions[0]]: "arguments" } : {};
    this.#content.replaceChildren(
      ...(positions.length ? [storedItems(run.id, positions, { labels })] : []),
    );
  }

  #hasChanged(name, value) {
    const before = this.#shown[name];
    this.#shown[name] = JSON.stringify(value);
    return this.#shown[name] !== before;
  }
}

/** A round number of seconds, minutes or hours between the lines of the grid. */
function tickFor(span) {
  const least = span / MOST_TICKS;
  const unit = [3600, 60].find((seconds) => least > seconds / 2) ?? 1;
  return unit * roundUp(Math.max(least / unit, unit > 1 ? 1 : 0), [1, 2, 5, 10]);
}

function line(step, { run, now }) {
  const at = (time) => secondsBetween(run.created_at, time);
  const end = step.ended_at ?? run.ended_at ?? now;
  const start = step.started_at ?? end;
  const tone = toneOf(step.status);
  const bar = (kind, from, to) => h(`i.bar.${kind}`, { "--from": at(from), "--to": at(to) });
  const tokens = step.kind === "model" && step.input_tokens !== null;
  return [
    h(
      step.parent_id ? "span.label.inner" : "span.label",
      h(`i.swatch.${step.kind}`),
      h("span.name", step.name),
      tone !== "good" && badge(step.status),
      step.cached && badge("cached", "plain"),
      h(
        "span.preview",
        tokens ? `${count(step.input_tokens)} in, ${count(step.output_tokens)} out` : step.preview,
      ),
    ),
    h(
      "span.track",
      step.kind === "tool" && bar("wait", step.created_at, start),
      (step.started_at || step.ended_at) && bar(`${step.kind}.${tone}`, start, end),
    ),
    h("span.took", step.started_at && duration(step.seconds ?? secondsBetween(start, end))),
  ];
}

function modelFacts(call) {
  return facts({
    Status: badge(call.status),
    Attempts: call.attempts,
    "Input tokens": count(call.input_tokens),
    "Of those, cached": call.cached_tokens > 0 && count(call.cached_tokens),
    "Of those, written to cache": call.cache_write_tokens > 0 && count(call.cache_write_tokens),
    "Output tokens": count(call.output_tokens),
    "Of those, reasoning": call.reasoning_tokens > 0 && count(call.reasoning_tokens),
    "Estimated tokens":
      call.estimated_input_tokens > 0 &&
      count(call.estimated_input_tokens + call.estimated_output_tokens),
    Cost: money(call.cost),
  });
}

function toolFacts(call, flower) {
  return facts({
    Tool: call.status === "unknown_tool" ? call.name : toolLink(call.name),
    Status: badge(call.status),
    Waited: call.waited !== null && duration(call.waited),
    Attempts: call.attempts,
    Cost: (call.attempts > 0 || call.cost !== null) && money(call.cost),
    Pool: call.pool,
    Worker: call.worker && flowerLink(flower, ["worker", call.worker], call.worker),
    Id: h("code", call.id),
    Flower: flower && call.worker && flowerLink(flower, ["task", call.id], "Open the task"),
  });
}

function moveFocus(event) {
  const side = { ArrowUp: "previousElementSibling", ArrowDown: "nextElementSibling" }[event.key];
  if (!side || !event.target.matches("summary")) return;
  event.preventDefault();
  event.target.parentElement[side]?.firstElementChild.focus();
}
