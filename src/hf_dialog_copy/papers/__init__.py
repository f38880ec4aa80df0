"""The two papers' comparisons: their tables, their figure and their ratings by hand."""

from .definitions import PAPERS

__all__ = ["PAPERS"]
