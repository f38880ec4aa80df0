"""The two papers' comparisons: their tables, their figure and their ratings by hand."""

from .comparison import Comparison
from .definitions import PAPERS

__all__ = ["PAPERS", "Comparison"]
