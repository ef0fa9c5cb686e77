// Uses toolq through the `openai` package, and prints what came of it for test_node.py to judge.

import { on, once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import OpenAI from "openai";

const { TOOLQ_URL, TOOLQ_KEY, WEBHOOK_PORT, WEBHOOK_SECRET } = process.env;
const client = new OpenAI({ baseURL: TOOLQ_URL, apiKey: TOOLQ_KEY, maxRetries: 0 });
const { responses, conversations, chat } = client;

const price = { name: "price", parameters: { type: "object", properties: {} } };
const asUser = (content) => ({ role: "user", content });
const refusalOf = (attempt) =>
  attempt.then(
    () => null,
    (error) => [error.constructor.name, error.code ?? null, error.param ?? null],
  );

async function streamed(stream) {
  return { events: await Array.fromAsync(stream), response: await stream.finalResponse() };
}

const scenarios = {
  stream: (input) => streamed(responses.stream({ input })),

  async resume(input) {
    const before = [];
    for await (const event of await responses.create({ input, background: true, stream: true })) {
      before.push(event);
      if (event.type === "response.output_text.delta") break;
    }
    const [id, starting_after] = [before[0].response.id, before.at(-1).sequence_number];
    return {
      before,
      after: await Array.fromAsync(await responses.retrieve(id, { stream: true, starting_after })),
      helper: await streamed(responses.stream({ response_id: id, starting_after })),
    };
  },

  async parse(input) {
    const format = { type: "json_schema", name: "count", schema: { type: "object" }, strict: true };
    return (await responses.parse({ input, text: { format } })).output_parsed;
  },

  async keepOwnHistory(question) {
    const tools = [{ type: "function", ...price, strict: true }];
    const first = await responses.stream({ input: question, tools }).finalResponse();
    const { call_id } = first.output.find((item) => item.type === "function_call");
    const output = { type: "function_call_output", call_id, output: "17.5" };
    const input = [asUser(question), ...first.output, output];
    return (await responses.create({ input, tools })).output_text;
  },

  async cancelAndDelete(input) {
    const { id } = await responses.create({ input, background: true });
    return {
      status: (await responses.cancel(id)).status,
      inputs: await Array.fromAsync(responses.inputItems.list(id)),
      afterwards: await responses.delete(id).then(() => refusalOf(responses.retrieve(id))),
    };
  },

  async repeat(input) {
    const options = { headers: { "Idempotency-Key": input } };
    return {
      first: await responses.create({ input }, options),
      second: await responses.create({ input }, options),
      other: await refusalOf(responses.create({ input: "Something else" }, options)),
    };
  },

  nameAServer(input) {
    const tools = [{ type: "mcp", server_label: "toolq", server_url: TOOLQ_URL }];
    return refusalOf(responses.create({ input, tools }));
  },

  async fail(input) {
    return {
      plain: await refusalOf(responses.create({ input })),
      events: await Array.fromAsync(await responses.create({ input, stream: true })),
    };
  },

  async webhook(input) {
    const server = createServer().listen(WEBHOOK_PORT, "127.0.0.1");
    const requests = on(server, "request");
    const { id } = await responses.create({ input, background: true });
    for await (const [request, reply] of requests) {
      const unwrap = (body) => client.webhooks.unwrap(body, request.headers, WEBHOOK_SECRET);
      const body = await text(request);
      const event = await unwrap(body);
      await once(reply.end(), "finish");
      if (event.data.id === id) {
        server.close().closeAllConnections();
        return { event, altered: await refusalOf(unwrap(`${body} `)) };
      }
    }
  },

  async page(...texts) {
    const { id } = await conversations.create({ items: texts.slice(0, 2).map(asUser) });
    await conversations.items.create(id, { items: texts.slice(2).map(asUser) });
    const pages = async (order) => {
      const first = await conversations.items.list(id, { limit: 2, order });
      return Array.fromAsync(first.iterPages(), ({ data }) => data.map((i) => i.content[0].text));
    };
    return { asc: await pages("asc"), desc: await pages("desc") };
  },

  async edit(...texts) {
    const { id: conversation_id } = await conversations.create({ items: texts.map(asUser) });
    await conversations.update(conversation_id, { metadata: { ticket: "1042" } });
    const [newest] = (await conversations.items.list(conversation_id)).data;
    return {
      item: await conversations.items.retrieve(newest.id, { conversation_id }),
      conversation: await conversations.items.delete(newest.id, { conversation_id }),
      left: (await conversations.items.list(conversation_id)).data,
      deleted: (await conversations.delete(conversation_id)).deleted,
      afterwards: await refusalOf(conversations.retrieve(conversation_id)),
    };
  },

  async copyToAConversation(input) {
    const { output } = await responses.create({ input });
    const { id } = await conversations.create({ items: output });
    return { output, copies: (await conversations.items.list(id, { order: "asc" })).data };
  },

  runTools(question, stream) {
    const tools = [{ type: "function", function: { ...price, function: () => 17.5 } }];
    const body = { model: "scripted", messages: [asUser(question)], tools, stream };
    return chat.completions.runTools(body).finalContent();
  },

  streamChat(question) {
    const body = { messages: [asUser(question)], stream_options: { include_usage: true } };
    return chat.completions.stream({ model: "scripted", ...body }).finalChatCompletion();
  },
};

// One process serves all tests: a line names a scenario and its arguments, and a line answers.
for await (const line of createInterface(process.stdin)) {
  const [name, ...given] = JSON.parse(line);
  try {
    console.log(JSON.stringify({ seen: await scenarios[name](...given) }));
  } catch (error) {
    console.log(JSON.stringify({ error: error.stack }));
  }
}
