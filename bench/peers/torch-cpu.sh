#!/usr/bin/env bash
# PyTorch's CPU speed in target words a second: torch-cpu.sh CORPUS_DIR [options of torch_transformer.py]
# It adds up two independent one-thread processes: more than data-parallel PyTorch can reach on two cores.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
python=$("$here/python.sh")

speed() { "$python" "$here/torch_transformer.py" --threads 1 --updates 25 "$@" | grep -oP 'words_per_second": \K\d+'; }

# Keeping freed memory in the process is worth 15 to 40% to PyTorch.
export MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=8000000000 PYTHONDONTWRITEBYTECODE=1
{ speed "$@" & speed "$@"; wait; } | awk '{ sum += $1 } END { if (NR != 2) exit 1; print sum }'
