"""Calls for a scripted model to make, and their results."""

STOCK = "stock", {"item": "teapot"}
IN_STOCK = '{"count":12}'
NOT_SOLD = "stock", {"item": "kettle"}
REFUND = "refund", {"order": 1042}
REFUNDED = "Order 1042 is refunded."
PRICE = "price", {"item": "teapot"}
"""Of a function that is the caller's own."""


def said_to(script):
    """The roles and contents in the model's newest request."""
    return [(message["role"], message["content"]) for message in script.requests[-1]["messages"]]
