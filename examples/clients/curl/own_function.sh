#!/usr/bin/env bash
# Offers a function of the service's own. Its calls come back, while toolq runs the others.
source "$(dirname "$0")/common.sh"

tools='[{
  "type": "function",
  "name": "price",
  "description": "Tells what one of an item costs.",
  "parameters": {"type": "object", "properties": {"item": {"enum": ["teapot"]}}}
}]'
outputs='{teapot: 17.5} as $prices | [
  .output[] | select(.type == "function_call")
  | {type: "function_call_output", call_id, output: $prices[.arguments | fromjson | .item] | tojson}
]'

respond() {
  jq --argjson tools "$tools" '. + {$tools}' | api /responses --json @-
}

response=$(respond <<<'{"input": "What are all our teapots worth?"}')
while input=$(jq -c "$outputs" <<<"$response") && [[ $input != "[]" ]]; do
  response=$(jq --argjson input "$input" '{previous_response_id: .id, $input}' <<<"$response" | respond)
done
answer <<<"$response"
