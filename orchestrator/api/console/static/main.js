// Shows the sign-in form, or the page that the address names.

import { request } from "./api.js";
import { showCatalog, showTool } from "./catalog.js";
import { h } from "./dom.js";
import { showOverview } from "./overview.js";
import { showPools } from "./pools.js";
import { showRun } from "./run.js";
import { showRuns } from "./runs.js";
import { key, signIn, signOut, watchKey } from "./session.js";
import { empty } from "./widgets.js";

// What follows the # reaches no server, so no log has the users that were searched for.
const SECTIONS = new Map([
  ["", { title: "Overview", show: showOverview }],
  ["pools", { title: "Pools", show: showPools }],
  ["runs", { title: "Runs", show: showRuns, showOne: showRun }],
  ["catalog", { title: "Catalog", show: showCatalog, showOne: showTool }],
]);
const main = document.querySelector("main");
const [bar, form, keyField, refusal] = ["bar", "sign-in", "key", "refusal"].map((id) =>
  document.getElementById(id),
);
let visit = new AbortController();

function render(reason) {
  visit.abort();
  visit = new AbortController();
  main.replaceChildren();
  main.hidden = bar.hidden = !key();
  form.hidden = Boolean(key());
  if (key()) showPage(visit.signal);
  else askForKey(reason);
}

async function showPage(signal) {
  const [, name = "", id, query] = location.hash.match(/^#\/([^/?]*)\/?([^?]*)\??(.*)/) ?? [];
  const section = SECTIONS.get(name);
  const show = id ? section?.showOne : section?.show;
  for (const link of bar.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  }
  document.title = `${section?.title ?? "Not found"} · toolq`;
  const root = main.appendChild(h("div.page"));
  try {
    if (!show) throw new Error("There is no such page.");
    await show({
      root,
      signal,
      id: id && decodeURIComponent(id),
      query: new URLSearchParams(query),
    });
  } catch (error) {
    if (signal.aborted) return;
    root.replaceChildren(
      h("div.card", empty(error.message, h("a", { href: "#/" }, "Go to the overview"))),
    );
  }
}

function askForKey(reason) {
  document.title = "Sign in · toolq";
  refusal.textContent = reason ?? "";
  refusal.hidden = !reason;
  keyField.focus();
}

form.onsubmit = async (event) => {
  event.preventDefault();
  const typed = keyField.value.trim();
  try {
    if (!/^[ -~]+$/.test(typed)) throw new Error("A key has only plain letters, digits and signs.");
    await request("access", { as: typed });
  } catch (error) {
    return askForKey(error.message);
  }
  form.reset();
  signIn(typed);
};

document.getElementById("sign-out").onclick = () => signOut();

addEventListener("hashchange", () => {
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
  render();
});

watchKey(render);
render();
