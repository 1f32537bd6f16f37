import os
from pathlib import Path

import pytest

# Here, since Ray reads them as it is imported, and TorchRL imports it.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # keeps Ray to loopback


@pytest.fixture(scope="session")
def data():
    """The folder of outside benchmark files."""
    folder = os.environ.get("FLEETGYM_DATA")
    if not folder:
        pytest.skip("FLEETGYM_DATA does not name the folder of outside benchmark files")
    return Path(folder)
