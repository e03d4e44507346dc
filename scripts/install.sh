#!/usr/bin/env bash
# Installs the plugin into the active virtual environment, or else into .venv. Arguments go to pip.
# Unlike a plain `pip install .`, it spares BasicSR's build a second torch, leaves out tb-nightly, and works on 3.13.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
environment=${VIRTUAL_ENV:-$root/.venv}
[ -x "$environment/bin/python" ] || "${PYTHON:-python3}" -m venv "$environment"
python=$environment/bin/python
install() { "$python" -m pip install --quiet --disable-pip-version-check "$@"; }

echo "Installing into $environment"
install 'setuptools>=77' wheel -r "$root/requirements.txt" "$@"
if ! "$python" -c 'import cv2' 2>/dev/null; then # no display library: the same OpenCV, without windows
    "$python" -m pip uninstall --quiet --yes opencv-python
    install --force-reinstall --no-deps opencv-python-headless
fi
install --no-build-isolation --no-deps --editable "$root"
"$python" -m lowaux_basicsr.host.install
