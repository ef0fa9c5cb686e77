"""Holds a conversation. toolq keeps its history, so each turn sends only what is new."""

import os

from openai import OpenAI

client = OpenAI(base_url=os.environ["TOOLQ_URL"], api_key=os.environ["TOOLQ_KEY"])

conversation = client.conversations.create()
for question in ["How many teapots do we have?", "And if we sell five?"]:
    print(client.responses.create(conversation=conversation.id, input=question).output_text)

items = client.conversations.items.list(conversation.id, order="asc")
print(*(item.type for item in items))
