"""mAP by any field of the images or the objects, and the slices that are weak beyond noise."""

from aplens.analysis.slices.scores import extent
from aplens.analysis.slices.table import MOST_SHOWN, notes, remarks, slices
from aplens.analysis.slices.weak import WeakSlice, about_search, weak_slices

__all__ = ["MOST_SHOWN", "WeakSlice", "about_search", "extent", "notes", "remarks", "slices", "weak_slices"]
