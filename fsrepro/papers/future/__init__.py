"""The experiments that the papers name as future work."""
