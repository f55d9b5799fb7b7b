"""From paths to a `Dataset`: discover the files, read each side, and join the two."""
