def pytest_collectstart(collector):
    """Ignore stderr, which shows the progress of computing runs or of checking stored ones."""
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("stderr",)
