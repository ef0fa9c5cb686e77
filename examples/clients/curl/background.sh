#!/usr/bin/env bash
# Runs in the background, where a response outlives its connection.
source "$(dirname "$0")/common.sh"

# Poll until it has ended.
response=$(api /responses --json '{"input": "How many teapots do we have?", "background": true}')
while [[ $(jq -r .status <<<"$response") =~ queued|in_progress ]]; do
  sleep 0.2
  response=$(api "/responses/$(jq -r .id <<<"$response")")
done
answer <<<"$response"

# Or stream it. This stream is dropped after its first event, and resumed from there.
created=$(sed -n '/^data: /{s///p;q;}' <(api /responses --no-show-error --json '{
  "input": "How many teapots do we have?",
  "background": true,
  "stream": true
}'))
id=$(jq -r .response.id <<<"$created")
api "/responses/$id?stream=true&starting_after=$(jq .sequence_number <<<"$created")" |
  sed -n 's/^data: //p' | jq -j 'select(.type == "response.output_text.delta") | .delta'
echo
