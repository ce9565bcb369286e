#!/bin/sh
# Runs graphgroup with the bundle's Node, and with a cuBLAS of the version that its kernels need.
root=$(dirname "$(readlink -f "$0")")
cublas=$("$root/node/bin/node" "$root/build/bundle/print-cublas.js" </dev/null)
[ -z "$cublas" ] || export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$cublas"
exec "$root/node/bin/node" "$root/bin/graphgroup.js" "$@"
