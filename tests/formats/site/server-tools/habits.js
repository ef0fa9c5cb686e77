// Does what plugins in the wild do.
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

const PYTHON = `
import json
export = json.dumps({})
`;
console.log("loading", PYTHON.length);

const VALUES = {
  empty: "",
  zero: 0,
  no: false,
  nothing: undefined,
  text: "雪 ☃",
  collections: { map: new Map([["a", 1n]]), set: new Set([2]) },
  unjudged: { success: false },
};
const circle = {};
circle.self = circle;
const THROWN = {
  error: new RangeError("out of range"),
  text: "just text",
  object: { status: 503 },
  bare: Object.assign(Object.create(null), { status: 504 }),
};

module.exports = {
  calls: 0,
  execute: (command) => execFileSync(command), // A helper, with the other format's name.
  tools: {
    js_value: ({ kind }) => VALUES[kind],
    js_circle: () => circle,
    js_throw({ kind }) {
      throw THROWN[kind];
    },
    js_throw_later: () => new Promise(() => setTimeout(() => JSON.parse("{"))),
    js_arguments: (input) => input,
    js_count() {
      console.log('{"op": "result"}');
      return ++this.calls;
    },
    js_module: () => require("beside"),
    js_files() {
      fs.writeFileSync(path.join(__dirname, "beside.txt"), "beside");
      fs.writeFileSync("here.txt", "here");
    },
    js_child: () => execFileSync(process.execPath, ["-p", "6 * 7"], { encoding: "utf8" }),
    js_fetch: async ({ url }) => (await fetch(url)).status,
    js_screenshot: () => ({ _isScreenshot: true, base64: "/9j/2Q==", message: "The desk." }),
  },
  getToolDefinitions() {
    return Object.keys(this.tools).map((name) => ({ name }));
  },
  executeFunction(name, input) {
    return this.tools[name].call(this, input);
  },
};
