#!/usr/bin/env bash
# Asks one question. toolq offers its tools to the model, and runs the calls.
source "$(dirname "$0")/common.sh"

response=$(api /responses --json '{
  "input": "How many teapots do we have?",
  "safety_identifier": "ann"
}')
jq -r '.output[] | select(.type == "mcp_call") | "\(.name) gave \(.output)"' <<<"$response"
answer <<<"$response"
