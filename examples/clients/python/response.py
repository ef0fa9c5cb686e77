"""Asks one question. toolq offers its tools to the model, and runs the calls."""

import os

from openai import OpenAI

client = OpenAI(base_url=os.environ["TOOLQ_URL"], api_key=os.environ["TOOLQ_KEY"])

response = client.responses.create(input="How many teapots do we have?", safety_identifier="ann")
for item in response.output:
    if item.type == "mcp_call":
        print(item.name, "gave", item.output)
print(response.output_text)
