// getToolDefinitions and executeFunction, as CommonJS.
const { createHash } = require("node:crypto");

exports.getToolDefinitions = () => [
  {
    name: "checksum",
    description: "Gives the hash of a text, in hexadecimal.",
    parameters: {
      type: "object",
      properties: { text: { type: "string" }, algorithm: { type: "string", enum: ["sha256", "md5"] } },
      required: ["text"],
    },
  },
];

exports.executeFunction = (_name, { text, algorithm = "sha256" }) =>
  createHash(algorithm).update(text).digest("hex");
