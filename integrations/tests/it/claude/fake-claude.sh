#!/bin/sh
# Stands in for Claude Code by running the shell lines in SCRIPT, which print events with these functions.
init() {
    echo '{"type":"system","subtype":"init","mcp_servers":[{"name":"minga","status":"'"${1:-connected}"'"}]}'
}
answer() {
    echo '{"type":"stream_event","event":{"type":"message_start","message":{"usage":{"input_tokens":100,"output_tokens":1}}}}'
    echo '{"type":"stream_event","event":{"type":"message_delta","usage":{"input_tokens":null,"output_tokens":10}}}'
}
result() {
    echo '{"type":"result","subtype":"success",'"$1"'}'
}
hang() {
    echo $$ >"$HOME/pid"
    exec sleep 600
}
eval "$SCRIPT"
