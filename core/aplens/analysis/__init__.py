"""Questions that take more than one evaluation to answer."""
