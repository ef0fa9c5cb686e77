"""Runs in the background, where a response outlives its connection."""

import os
import time

from openai import OpenAI

client = OpenAI(base_url=os.environ["TOOLQ_URL"], api_key=os.environ["TOOLQ_KEY"])

question = "How many teapots do we have?"

# Poll until it has ended.
response = client.responses.create(input=question, background=True)
while response.status in ("queued", "in_progress"):
    time.sleep(0.2)
    response = client.responses.retrieve(response.id)
print(response.output_text)

# Or stream it. This stream is dropped after its first event, and resumed from there.
with client.responses.create(input=question, background=True, stream=True) as stream:
    created = next(stream)
rest = client.responses.retrieve(
    created.response.id, stream=True, starting_after=created.sequence_number
)
for event in rest:
    if event.type == "response.output_text.delta":
        print(event.delta, end="", flush=True)
print()
