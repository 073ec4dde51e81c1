"""Internal helpers that the other packages share."""
