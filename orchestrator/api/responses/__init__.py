"""The Responses and Conversations APIs, as views of the loop."""
