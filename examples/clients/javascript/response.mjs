// Asks one question. toolq offers its tools to the model, and runs the calls.

import OpenAI from "openai";

const client = new OpenAI({ baseURL: process.env.TOOLQ_URL, apiKey: process.env.TOOLQ_KEY });

const response = await client.responses.create({
  input: "How many teapots do we have?",
  safety_identifier: "ann",
});
for (const item of response.output) {
  if (item.type === "mcp_call") console.log(item.name, "gave", item.output);
}
console.log(response.output_text);
