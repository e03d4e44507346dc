"""Make a checkpoint the package's embedded model: its validated weights, with kernels in 16 bits."""

import argparse
from pathlib import Path

from lowaux_basicsr.weights.loading import EMBEDDED, build
from lowaux_basicsr.weights.recognition import combine
from lowaux_basicsr.weights.saving import save_safetensors

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path, help="such as experiments/embedded/models/net_g_best.pth")
    checkpoint = parser.parse_args().checkpoint
    weights = combine([checkpoint])
    save_safetensors(EMBEDDED, build(weights, str(checkpoint)), half=True, selection=weights.selection)
    print(f"Wrote {EMBEDDED}: {EMBEDDED.stat().st_size / 1e6:.1f} MB.")
