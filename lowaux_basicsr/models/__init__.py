"""The BasicSR model: one training step for every network, its checkpoints, and the macro-averaging hook."""
