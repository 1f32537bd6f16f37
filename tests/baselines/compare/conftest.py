import sys
import textwrap

import pytest


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder. Call it with a name and a text to write a file there."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    return write
