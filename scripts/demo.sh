#!/usr/bin/env bash
# Installs, then trains and benchmarks a small RDNet in the working directory.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
bash "$root/scripts/install.sh"
"${VIRTUAL_ENV:-$root/.venv}/bin/lowaux" demo
