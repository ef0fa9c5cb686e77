const { readFileSync } = require("node:fs");

module.exports = {
  name: "read_in_node",
  description: "Reads a file.",
  parameters: { path: { type: "string" } },
  execute: ({ path }) => require("answer") + readFileSync(path, "utf8"),
};
