import { basename } from "node:path";

const file = await Promise.resolve(basename(import.meta.url));

export const getToolDefinitions = () => [
  { name: "js_esm", parameters: { properties: { tags: { type: "array" } } } },
  { type: "function", function: { name: "天气.查询", description: "查\u0000询" } },
];
export const executeFunction = async (name) => `${name} in ${file}`;
