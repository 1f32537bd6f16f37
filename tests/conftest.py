import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of outside benchmark files."""
    folder = os.environ.get("FLEETGYM_DATA")
    if not folder:
        pytest.skip("FLEETGYM_DATA does not name the folder of outside benchmark files")
    return Path(folder)
