// Runs in the background, where a response outlives its connection.

import { setTimeout as sleep } from "node:timers/promises";
import OpenAI from "openai";

const client = new OpenAI({ baseURL: process.env.TOOLQ_URL, apiKey: process.env.TOOLQ_KEY });

const input = "How many teapots do we have?";

// Poll until it has ended.
let response = await client.responses.create({ input, background: true });
while (["queued", "in_progress"].includes(response.status)) {
  await sleep(200);
  response = await client.responses.retrieve(response.id);
}
console.log(response.output_text);

// Or stream it. This stream is dropped after its first event, and resumed from there.
const stream = await client.responses.create({ input, background: true, stream: true });
let created;
for await (created of stream) break;
const rest = await client.responses.retrieve(created.response.id, {
  stream: true,
  starting_after: created.sequence_number,
});
for await (const event of rest) {
  if (event.type === "response.output_text.delta") process.stdout.write(event.delta);
}
console.log();
