// Starts a background response, and waits for toolq's webhook to say that it has ended.

import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import OpenAI from "openai";

const client = new OpenAI({ baseURL: process.env.TOOLQ_URL, apiKey: process.env.TOOLQ_KEY });

// An event can come more than once. Its id, or its response's, tells a repeat.
const ended = new Set();
const news = new EventEmitter();

const server = createServer(async (request, reply) => {
  try {
    const body = await text(request);
    const event = await client.webhooks.unwrap(body, request.headers, process.env.WEBHOOK_SECRET);
    ended.add(event.data.id);
    reply.writeHead(204).end(() => news.emit("ended"));
  } catch {
    reply.writeHead(400).end();
  }
});
await once(server.listen(process.env.WEBHOOK_PORT, "127.0.0.1"), "listening");

const { id } = await client.responses.create({
  input: "How many teapots do we have?",
  background: true,
});
while (!ended.has(id)) await once(news, "ended");
server.close();
console.log((await client.responses.retrieve(id)).output_text);
