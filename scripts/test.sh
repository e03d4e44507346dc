#!/usr/bin/env bash
# Installs, then runs the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
bash scripts/install.sh -r requirements-dev.txt
"${VIRTUAL_ENV:-.venv}/bin/python" -m pytest "$@"
