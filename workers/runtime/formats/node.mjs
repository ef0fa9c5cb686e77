// The host for a JavaScript plugin. It speaks the protocol in ../__init__.py, from `executed` on.

import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { Socket } from "node:net";
import { inspect } from "node:util";

import { Snapshot } from "./node_snapshot.mjs";

const LONGEST_ERROR = 4000;
const MAX_RESULT_CHARACTERS = 16_000_000;
const MAX_FILE_BYTES = 64 << 20;
const OLDEST_NODE = 26;
const MAX_CAUSE_DEPTH = 4;
// By an error's code, or by the message of one that has no code.
const EXHAUSTED_RESOURCES = new Map([
  ["Array buffer allocation failed", "memory"],
  ["ERR_MEMORY_ALLOCATION_FAILED", "memory"],
  ["ENOMEM", "memory"],
  ["ERR_WORKER_INIT_FAILED", "threads"],
  ["EMFILE", "file descriptors"],
  ["ENFILE", "file descriptors"],
]);
const [descriptor] = process.argv.splice(2);
const pipe = new Socket({ fd: Number(descriptor) });
const { parse, stringify } = JSON;
const currentCall = new AsyncLocalStorage();
const running = new Map();
const tools = new Map();
let settings = {};

function send(message) {
  // Only a lone surrogate is written as an escape in this range. It may also be in a key.
  const wellFormed = (escape) => (escape === "\\\\" ? escape : "\ufffd");
  pipe.write(`${stringify(message).replace(/\\(?:\\|ud[89a-f][0-9a-f]{2})/g, wellFormed)}\n`);
}

async function answerLoad(order) {
  if (parseInt(process.versions.node) < OLDEST_NODE) {
    const message = `it needs Node.js ${OLDEST_NODE} or newer, and this is ${process.version}.`;
    return { op: "refused", message };
  }
  try {
    return { op: "loaded", ...(await load(order)) };
  } catch (error) {
    console.error(error);
    const kind = error instanceof Error && error.name !== "Error" ? `${error.name}: ` : "";
    return { op: "refused", message: kind + explain(error).split("\n")[0] };
  }
}

// Node decides whether the file is CommonJS or a module. The former's exports are `default`.
async function load({ target, snapshot: files, capture }) {
  const snapshot = new Snapshot(files, capture);
  const module = await snapshot.importPlugin(target);
  const candidates = [module.default, module.default?.default, module];
  const listing = candidates.find((it) => it?.getToolDefinitions || it?.executeFunction);
  const found = listing ? await listedTools(listing) : definedTools(candidates);
  const errors = {};
  for (const tool of found) {
    if (tools.has(tool.name)) errors[tool.name] = "a second tool has this name";
    else tools.set(tool.name, tool);
  }
  const described = [...tools.values()].map((tool) => ({ ...tool, is_async: true }));
  return { tools: described, errors, snapshot: capture ? snapshot.finishCapture() : {} };
}

// getToolDefinitions() and executeFunction(name, arguments).
async function listedTools(exported) {
  for (const needed of ["getToolDefinitions", "executeFunction"]) {
    if (typeof exported[needed] !== "function") throw new Error(`it doesn't export ${needed}`);
  }
  return [await exported.getToolDefinitions()].flat().map((definition) => {
    const { name, description, parameters } = definition?.function ?? definition ?? {};
    const run = (input, context) => exported.executeFunction(name, input, context);
    return { name, description, parameters, run };
  });
}

// {name, description, parameters, execute}, or a list of them. A file with none is a helper.
function definedTools(candidates) {
  const exported = candidates.find((it) => it?.execute || it?.[0]?.execute) ?? [];
  return [exported].flat().map((tool) => {
    const { name, description, parameters, execute } = tool;
    if (typeof execute !== "function") throw new Error(`${name}: its \`execute\` is not a function`);
    const run = (input, context) => tool.execute(input, context);
    return { name, description, parameters, run, is_definition: true };
  });
}

function replyOf(value) {
  if (typeof value === "string") return { result: { content: value, is_json: false, outcome: "ok" } };
  const files = [];
  const attach = (data, media_type) => {
    const reference = { file_id: `file-${randomUUID().replaceAll("-", "")}`, media_type, name: null };
    files.push({ ...reference, data });
    return reference;
  };
  function plain(key, member) {
    const original = this[key];
    if (original instanceof Uint8Array) {
      return attach(original.toBase64(), "application/octet-stream");
    }
    if (member?._isScreenshot && typeof member.base64 === "string") {
      const { _isScreenshot, base64, ...rest } = member;
      return { ...rest, image: attach(base64.replace(/^data:[^,]*,/, ""), "image/jpeg") };
    }
    if (member instanceof Map) return Object.fromEntries(member);
    if (member instanceof Set) return [...member];
    if (typeof member === "bigint") return String(member);
    return typeof member === "string" ? member.toWellFormed() : member;
  }
  try {
    return { result: { content: stringify(value, plain) ?? "null", is_json: true, outcome: "ok" }, files };
  } catch (error) {
    throw new Error(`The tool ran, but its result can't be written as JSON: ${explain(error)}`);
  }
}

// The worker checks too, but only after the whole reply has blocked its event loop.
function checkSize(reply) {
  const { result, files = [] } = reply;
  const createError = (cause) => new Error(`The tool ran, but its answer is refused: ${cause}.`);
  // `length` counts some characters twice.
  if (result.content.length > 2 * MAX_RESULT_CHARACTERS) {
    throw createError(`its result is over ${MAX_RESULT_CHARACTERS.toLocaleString("en")} characters long`);
  }
  if (files.reduce((sum, { data }) => sum + Buffer.byteLength(data, "base64"), 0) > MAX_FILE_BYTES) {
    throw createError(`it returned files of over ${MAX_FILE_BYTES >> 20} MiB`);
  }
  return reply;
}

// Anything can be thrown.
function explain(error) {
  const said = error instanceof Error ? error.message || error.name : (error?.message ?? error);
  const text = typeof said === "string" ? said : inspect(said, { breakLength: Infinity });
  return text.slice(0, LONGEST_ERROR).toWellFormed();
}

// Its text may quote the arguments. A stack begins with that text.
function logWithoutItsText(error) {
  if (!(error instanceof Error)) return console.error(`A value of type ${typeof error} was thrown`);
  const lines = String(error.stack).replace(error.message, "").split("\n");
  console.error([error.name, ...lines.filter((line) => /^\s+at /.test(line))].join("\n"));
}

function finish(id, reply) {
  if (running.delete(id)) send({ op: "result", id, ...reply });
}

// Also for an error that nothing caught: it fails the call that it came from, and no other.
function fail(error) {
  logWithoutItsText(error);
  const content = stringify({ error: { code: "tool_error", message: explain(error) } });
  const result = { content, is_json: true, outcome: "tool_error" };
  finish(currentCall.getStore(), { result, exhausted: findExhaustedResource(error) });
}

// Also looks at the errors that it wraps.
function findExhaustedResource(error, depth = 0) {
  if (!(error instanceof Error) || depth > MAX_CAUSE_DEPTH) return undefined;
  const causes = [error.cause, ...(error instanceof AggregateError ? error.errors : [])];
  return (
    EXHAUSTED_RESOURCES.get(error.code) ??
    EXHAUSTED_RESOURCES.get(error.message) ??
    causes.map((cause) => findExhaustedResource(cause, depth + 1)).find(Boolean)
  );
}

async function call({ id, tool, arguments: input, caller, approved_by, deadline, credentials }) {
  const abort = new AbortController();
  running.set(id, abort);
  const { service, user, group } = caller;
  const context = { callId: id, service, user, group, credentials, signal: abort.signal };
  Object.assign(context, { deadline: new Date(deadline * 1000), settings: settings[tool] });
  context.approvedBy = approved_by;
  try {
    finish(id, checkSize(replyOf(await tools.get(tool).run(parse(input), context))));
  } catch (error) {
    fail(error);
  }
}

const handlers = {
  load: async (order) => send(await answerLoad(order)),
  configure(order) {
    settings = order.settings;
    const unknown = Object.entries(order.typed_settings).flatMap(([tool, given]) =>
      Object.keys(given).map((key) => [tool, { cause: `${key}: unknown key`, leaves_out: false }]),
    );
    send({ op: "configured", problems: Object.fromEntries(unknown) });
  },
  call: (order) => currentCall.run(order.id, call, order),
  cancel({ id }) {
    const abort = running.get(id);
    running.delete(id);
    abort?.abort();
    send({ op: "stopped", id, clean: !abort }); // A promise can't be shown to have stopped.
  },
};

function labelOutput(stream) {
  const write = stream.write.bind(stream);
  stream._handle?.setBlocking?.(true); // Or a flood would pile up in memory.
  stream.write = (text, ...rest) => {
    const id = currentCall.getStore();
    return write(id && typeof text === "string" ? text.replace(/^(?=.)/gm, `[${id}] `) : text, ...rest);
  };
}

let partial = "";
pipe.setEncoding("utf8").on("data", (text) => {
  const lines = text.split("\n");
  lines[0] = partial + lines[0];
  partial = lines.pop();
  for (const order of lines.map((line) => parse(line))) handlers[order.op](order);
});
pipe.on("close", () => process.exit(0));
[process.stdout, process.stderr].forEach(labelOutput);
process.on("uncaughtException", fail);
process.on("unhandledRejection", logWithoutItsText);

send({ op: "executed" });
