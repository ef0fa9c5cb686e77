// A form that calls a tool. It uses the public route, so the gate judges it like any other call.

import { send } from "./api.js";
import { excerpt, files } from "./content.js";
import { h } from "./dom.js";
import { duration } from "./format.js";
import { badge, card, problem } from "./widgets.js";

const EXCERPT = 4000;

/** Leaving the page cancels a call that is under way. */
export function trial(tool, signal) {
  const fields = fieldsFor(tool.parameters);
  const user = h("input", { maxlength: 256, spellcheck: "false" });
  const button = h("button.primary", "Call");
  const outcome = h("div.outcome", { "aria-live": "polite" });
  const onsubmit = async (event) => {
    event.preventDefault();
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    outcome.replaceChildren(badge("running"));
    try {
      // Put together as text, since parsing would round a large number.
      const members = fields.map((each) => each.member()).filter(Boolean);
      const body = `{"arguments":{${members}},"user":${JSON.stringify(user.value || null)}}`;
      outcome.replaceChildren(await call(tool.name, body, signal));
    } catch (error) {
      outcome.replaceChildren(problem(error.message));
    }
    button.ariaDisabled = null;
  };
  const form = h(
    "form.trial",
    { onsubmit },
    fields.length ? fields.map((each) => each.element) : h("p.hint", "It takes no arguments."),
    h("div.send", h("label", "As user", user), button),
    h("p.hint", "This is a real call. It counts against quotas, and goes on record."),
  );
  return card("Try it", form, outcome);
}

async function call(name, body, signal) {
  const began = performance.now();
  const headers = { "Content-Type": "application/json" };
  const reply = await send(`v1/tools/${encodeURIComponent(name)}/calls`, {
    method: "POST",
    headers,
    body,
    signal,
  });
  const text = await reply.text();
  const { id, outcome, error, files: made = [] } = JSON.parse(text);
  // The result is the reply's last member, and its text keeps numbers exact.
  const result = error ? "" : text.slice(text.indexOf('],"result":') + '],"result":'.length, -1);
  const isJson = !result.startsWith('"');
  const shown = isJson ? result : JSON.parse(result);
  const length = shown.length > EXCERPT ? shown.length : null;
  return h(
    "div.part",
    h(
      "div.chips",
      badge(outcome ?? error.code),
      h("span.hint", duration((performance.now() - began) / 1000)),
      id && h("a", { href: `#/runs/${id}` }, "Open its run"),
    ),
    error
      ? problem(error.message)
      : excerpt({ text: shown.slice(0, EXCERPT), length, is_json: isJson, whole: () => shown }),
    files(made.map((file) => ({ ...file, size: file.bytes }))),
  );
}

function fieldsFor(parameters) {
  const { properties = {}, required = [], additionalProperties } = parameters;
  const named = Object.entries(properties).map(([name, schema]) =>
    field(name, resolved(schema, parameters), required.includes(name)),
  );
  return named.length || additionalProperties === false ? named : [anyArguments()];
}

/** Looks through a reference, and through the null of an optional argument. */
function resolved(schema, root) {
  const choices = schema.anyOf?.filter(({ type }) => type !== "null");
  const inner = choices?.length === 1 ? choices[0] : schema;
  const whole = { ...root.$defs?.[inner.$ref?.split("/").at(-1)], ...inner, ...schema };
  return {
    ...whole,
    type: [whole.type]
      .flat()
      .filter((type) => type !== "null")
      .join(" or "),
  };
}

/** `member` gives `"name":value`, or nothing if the argument is left out. */
function field(name, schema, required) {
  const choices = schema.enum ?? (schema.type === "boolean" ? [true, false] : null);
  const isText = schema.type === "string" && !choices;
  const plain = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const placeholder =
    schema.default === undefined || schema.default === null ? null : plain(schema.default);
  const option = (choice) => h("option", { value: JSON.stringify(choice) }, plain(choice));
  const input = choices
    ? h(
        "select",
        { required },
        h("option", { value: "" }, placeholder && `${placeholder} (default)`),
        choices.map(option),
      )
    : h("textarea", {
        rows: 1,
        placeholder,
        required: required && !isText,
        spellcheck: "false",
        onkeydown: submitOnEnter,
      });
  const kind = ["object", "array"].includes(schema.type) ? `${schema.type}, as JSON` : schema.type;
  const title = h(
    "span",
    h("span.name", name),
    h("span.hint", [kind, !required && "optional"].filter(Boolean).join(", ")),
  );
  const member = () => {
    if (!input.value && !required) return null;
    // The gate says best what is wrong with a value, so one that isn't JSON goes as a string.
    return `${JSON.stringify(name)}:${!isText && isJson(input.value) ? input.value : JSON.stringify(input.value)}`;
  };
  return {
    element: h("label", title, input, schema.description && h("span.hint", schema.description)),
    member,
  };
}

/** For a schema that names no arguments, and forbids none. */
function anyArguments() {
  const input = h("textarea", {
    rows: 1,
    placeholder: "{}",
    spellcheck: "false",
    onkeydown: submitOnEnter,
  });
  const member = () => {
    const text = input.value.trim() || "{}";
    if (!text.startsWith("{") || !isJson(text))
      throw new Error("The arguments must be a JSON object.");
    return text.slice(1, -1).trim();
  };
  return { element: h("label", "Arguments, as JSON", input), member };
}

function submitOnEnter(event) {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.target.form.requestSubmit();
}

function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
