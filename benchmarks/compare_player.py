"""Frames a second of the replay player with 1,000 robots, in headless Chromium.

python benchmarks/compare_player.py
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

RUN = "run -p pibt --task goals --map random(height=100,width=100,density=0.1) --robots 1000"
COUNT_FRAMES = """async () => {
  let frames = 0;
  for (const end = performance.now() + 5000; performance.now() < end; frames++)
    await new Promise(requestAnimationFrame);
  return frames / 5;
}"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        path = Path(folder, "run.html")
        words = [*RUN.split(), "--max-cycles", "500", "--record", str(path)]
        subprocess.check_output([sys.executable, "-m", "baselines.cli", *words])
        quiet = ["--disable-background-networking", "--disable-component-update"]
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.goto(path.as_uri())
        page.wait_for_selector("canvas")
        page.click("#play")
        rate = page.evaluate(COUNT_FRAMES)
        print(f"{rate:.0f} frames a second, from a file of {path.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
