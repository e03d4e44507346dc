"""The only code that knows BasicSR's internals."""
