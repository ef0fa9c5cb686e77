// Bar charts. A bar tells its value under the pointer, or under the focus, which the arrow keys move.

import { h } from "./dom.js";
import { roundUp } from "./format.js";
import { dimmed } from "./widgets.js";

/** Each point is `{ label, value, reading }`. One whose value is null has no bar. */
export function chart({ title, total, note, points, tick, tone }) {
  const highest = Math.max(0, ...points.map(({ value }) => value ?? 0));
  const top = highest && roundUp(highest, [1, 1.5, 2, 3, 4, 5, 6, 8, 10]);
  const column = ({ label, value, reading }, at) => {
    const attributes = {
      role: "img",
      "aria-label": `${label}: ${reading}`,
      tabindex: at === points.length - 1 ? 0 : -1,
    };
    return h(
      "div.column",
      attributes,
      value > 0 && h("i", { "--height": value / top }),
      h("span.reading", h("b", reading), label),
    );
  };
  return h(
    `section.card.chart.${tone}`,
    { "aria-label": title },
    h("h2", title),
    h("p", h("span.total", dimmed(total)), h("span.hint", note)),
    h(
      "div.plot",
      { onkeydown: moveFocus },
      h("span.ceiling", top > 0 && tick(top)),
      points.map(column),
    ),
    h("div.span.hint", h("span", points[0].label), h("span", points.at(-1).label)),
  );
}

function moveFocus(event) {
  const side = { ArrowLeft: "previousElementSibling", ArrowRight: "nextElementSibling" }[event.key];
  if (!side) return;
  event.preventDefault();
  event.target[side]?.focus();
}
