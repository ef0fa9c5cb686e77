// Holds a conversation. toolq keeps its history, so each turn sends only what is new.

import OpenAI from "openai";

const client = new OpenAI({ baseURL: process.env.TOOLQ_URL, apiKey: process.env.TOOLQ_KEY });

const conversation = await client.conversations.create();
for (const input of ["How many teapots do we have?", "And if we sell five?"]) {
  const response = await client.responses.create({ conversation: conversation.id, input });
  console.log(response.output_text);
}

const items = await Array.fromAsync(
  client.conversations.items.list(conversation.id, { order: "asc" }),
);
console.log(...items.map((item) => item.type));
