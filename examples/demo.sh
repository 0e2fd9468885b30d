#!/bin/sh
# Creates a database server on the sandbox, adds a disk to it in place, and shows that nothing is left to do.
set -eu
cd "$(dirname "$0")/database"

# A throwaway sandbox and state, whatever the shell has set.
XDG_DATA_HOME=$(mktemp -d)
export XDG_DATA_HOME
unset TRUEUP_STATE
trap 'rm -rf "$XDG_DATA_HOME"' EXIT

run() {
    printf '\n$ %s\n' "$*"
    "$@"
}

run trueup apply db server.yaml --sandbox --yes
run trueup apply db server-with-wal.yaml --sandbox --yes
run trueup plan db --sandbox --detailed-exitcode
