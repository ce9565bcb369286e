#!/bin/sh
# Checks and times graphgroup on this machine, and writes a report. `check --help` lists the options.
root=$(dirname "$(readlink -f "$0")")
exec "$root/node/bin/node" "$root/build/bundle/check.js" "$@"
