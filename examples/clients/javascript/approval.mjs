// Approves a call. toolq.yaml says that `refund` needs it, so the response ends by asking.

import OpenAI from "openai";

const client = new OpenAI({ baseURL: process.env.TOOLQ_URL, apiKey: process.env.TOOLQ_KEY });

const needsApproval = (item) => item.type === "mcp_approval_request";

let response = await client.responses.create({ input: "Please refund order 1042." });
while (response.output.some(needsApproval)) {
  const input = response.output.filter(needsApproval).map((request) => {
    console.log("Approving", request.name, request.arguments);
    return { type: "mcp_approval_response", approval_request_id: request.id, approve: true };
  });
  response = await client.responses.create({ previous_response_id: response.id, input });
}
console.log(response.output_text);
