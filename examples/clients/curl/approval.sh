#!/usr/bin/env bash
# Approves a call. toolq.yaml says that `refund` needs it, so the response ends by asking.
source "$(dirname "$0")/common.sh"

requests='.output[] | select(.type == "mcp_approval_request")'

response=$(api /responses --json '{"input": "Please refund order 1042."}')
while jq -er "$requests"' | "Approving \(.name) \(.arguments)"' <<<"$response"; do
  response=$(jq "{
    previous_response_id: .id,
    input: [$requests | {type: \"mcp_approval_response\", approval_request_id: .id, approve: true}]
  }" <<<"$response" | api /responses --json @-)
done
answer <<<"$response"
