"""Scoring predictions: one evaluator for validation, `basicsr test` and `lowaux score`."""
