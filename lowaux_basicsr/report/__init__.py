"""The benchmark's report: one self-contained page, and its tables for Markdown and LaTeX."""

from .writing import write_report

__all__ = ["write_report"]
