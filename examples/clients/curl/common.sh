set -euo pipefail

# api PATH [CURL OPTIONS]
api() {
  curl --silent --show-error --fail-with-body --no-buffer \
    --header "Authorization: Bearer $TOOLQ_KEY" "$TOOLQ_URL$1" "${@:2}"
}

# Prints the text of the response on its input.
answer() {
  jq -r '.output[] | select(.type == "message") | .content[].text'
}
