"""Offers a function of the service's own. Its calls come back, while toolq runs the others."""

import json
import os

from openai import OpenAI

client = OpenAI(base_url=os.environ["TOOLQ_URL"], api_key=os.environ["TOOLQ_KEY"])

prices = {"teapot": 17.5}
price = {
    "type": "function",
    "name": "price",
    "description": "Tells what one of an item costs.",
    "parameters": {"type": "object", "properties": {"item": {"enum": list(prices)}}},
}


def output_of(call):
    cost = prices.get(json.loads(call.arguments).get("item"))
    return {"type": "function_call_output", "call_id": call.call_id, "output": json.dumps(cost)}


response = client.responses.create(input="What are all our teapots worth?", tools=[price])
while outputs := [output_of(item) for item in response.output if item.type == "function_call"]:
    response = client.responses.create(
        previous_response_id=response.id, input=outputs, tools=[price]
    )
print(response.output_text)
