"""The papers' claims, the decision rules that judge them, and the runs used as evidence."""
