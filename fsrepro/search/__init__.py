"""Search algorithms, which request scores from a SubsetEvaluator and return a stop reason."""
