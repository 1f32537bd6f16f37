"""One name means one class, so that a search for it finds one thing."""

import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_no_two_classes_share_a_name():
    packages = ("warehouse_env", "baselines", "flatland_bridge")
    texts = (path.read_text("utf-8") for name in packages for path in (ROOT / name).rglob("*.py"))
    names = Counter(name for text in texts for name in re.findall(r"(?m)^class ([A-Z]\w*)", text))
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []
