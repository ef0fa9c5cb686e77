"""Approves a call. toolq.yaml says that `refund` needs it, so the response ends by asking."""

import os

from openai import OpenAI

client = OpenAI(base_url=os.environ["TOOLQ_URL"], api_key=os.environ["TOOLQ_KEY"])

response = client.responses.create(input="Please refund order 1042.")
while requests := [item for item in response.output if item.type == "mcp_approval_request"]:
    decisions = []
    for request in requests:
        print("Approving", request.name, request.arguments)
        decisions.append(
            {"type": "mcp_approval_response", "approval_request_id": request.id, "approve": True}
        )
    response = client.responses.create(previous_response_id=response.id, input=decisions)
print(response.output_text)
