"""A textbook's ranked list: whether each detection is right, and perhaps its rank and its score.

It is a table with a header, rows without one ("0.9,TP", "1. TP"), or verdicts alone ("TP FP TP").
"""

from aplens.formats.ranked_list.reading import is_ranking, read_ranking

__all__ = ["is_ranking", "read_ranking"]
