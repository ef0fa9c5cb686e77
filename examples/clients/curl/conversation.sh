#!/usr/bin/env bash
# Holds a conversation. toolq keeps its history, so each turn sends only what is new.
source "$(dirname "$0")/common.sh"

conversation=$(api /conversations --json '{}' | jq -r .id)
for question in "How many teapots do we have?" "And if we sell five?"; do
  jq -n --arg conversation "$conversation" --arg input "$question" '{$conversation, $input}' |
    api /responses --json @- | answer
done

api "/conversations/$conversation/items?order=asc" | jq -r '[.data[].type] | join(" ")'
