import os
import tempfile

import matplotlib
from hypothesis import HealthCheck, settings

# Not through MPLBACKEND: notebook kernels would inherit that and lose their inline figures.
matplotlib.use("Agg")

# No deadline: an example that triggers numba's compiler is slow, and so is a busy machine.
settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=25,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


def pytest_configure(config):
    """Set FSREPRO_CACHE, and FSREPRO_DATA if it is unset, to empty temporary directories.

    This keeps test runs out of the user's cache, and prevents downloads.
    """
    cache_directory = tempfile.TemporaryDirectory(prefix="fsrepro-runs-")
    config.add_cleanup(cache_directory.cleanup)
    os.environ["FSREPRO_CACHE"] = cache_directory.name
    if not os.environ.get("FSREPRO_DATA"):
        data_directory = tempfile.TemporaryDirectory(prefix="fsrepro-no-data-")
        config.add_cleanup(data_directory.cleanup)
        os.environ["FSREPRO_DATA"] = data_directory.name
