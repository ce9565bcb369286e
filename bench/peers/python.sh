#!/usr/bin/env bash
# Prints the path of a Python with PyTorch, which it installs with micromamba the first time.
set -euo pipefail
env=${TORCH_ENV:-${XDG_CACHE_HOME:-$HOME/.cache}/graphgroup/torch}
[ -x "$env/bin/python" ] ||
  micromamba create -q -y -p "$env" -c conda-forge python=3.12 pytorch-cpu numpy sacrebleu sentencepiece tensorboard >&2
echo "$env/bin/python"
