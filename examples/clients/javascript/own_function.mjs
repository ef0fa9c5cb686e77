// Offers a function of the service's own. Its calls come back, while toolq runs the others.

import OpenAI from "openai";

const client = new OpenAI({ baseURL: process.env.TOOLQ_URL, apiKey: process.env.TOOLQ_KEY });

const prices = { teapot: 17.5 };
const tools = [
  {
    type: "function",
    name: "price",
    description: "Tells what one of an item costs.",
    parameters: { type: "object", properties: { item: { enum: Object.keys(prices) } } },
  },
];

const isOurs = (item) => item.type === "function_call";

function outputOf(call) {
  const cost = prices[JSON.parse(call.arguments).item] ?? null;
  return { type: "function_call_output", call_id: call.call_id, output: JSON.stringify(cost) };
}

let response = await client.responses.create({ input: "What are all our teapots worth?", tools });
while (response.output.some(isOurs)) {
  const input = response.output.filter(isOurs).map(outputOf);
  response = await client.responses.create({ previous_response_id: response.id, input, tools });
}
console.log(response.output_text);
