// getToolDefinitions and executeFunction, as an ES module with two tools.
const tools = {
  to_base64: { description: "Encodes a text as Base64.", from: "utf8", to: "base64" },
  from_base64: { description: "Decodes Base64 to a text.", from: "base64", to: "utf8" },
};
const parameters = { type: "object", properties: { text: { type: "string" } }, required: ["text"] };

export function getToolDefinitions() {
  return Object.entries(tools).map(([name, { description }]) => ({ name, description, parameters }));
}

export function executeFunction(name, { text }) {
  return Buffer.from(text, tools[name].from).toString(tools[name].to);
}
