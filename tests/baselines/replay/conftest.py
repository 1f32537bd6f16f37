import shutil

import pytest

import warehouse_env
from baselines.replay import Recorder
from baselines.replay.warehouse import WarehouseCamera


@pytest.fixture(scope="session")
def standoff():
    """Robots 0 and 1 meet head on until step 20. Robot 2 dies at step 4; a cell closes at 6."""
    env = warehouse_env.parallel_env(
        map=".....\n.....\n.....\n",
        task="goals",
        robots=3,
        start_cells=[[0, 0], [0, 3], [2, 4]],
        max_cycles=30,
        events=[{"step": 4, "kill_robot": 2}, {"step": 6, "block_cells": [[2, 0]]}],
    )
    env.reset(seed=0)
    recorder = Recorder(WarehouseCamera(env))
    recorder.capture()
    for step in range(1, 31):
        env.step({"robot_0": 4, "robot_1": 3} if step <= 20 else {"robot_0": 2 * (step == 21)})
        recorder.capture()
    return recorder.replay("</script><b>mine</b>", "<i>standoff</i>", 0)


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on the PATH")
    quiet = ["--disable-background-networking", "--disable-component-update"]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if the page raises, logs an error or fetches anything."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda asked: asked.url.startswith("http") and faults.append(asked.url))

    def open_file(path):
        page.goto(path.as_uri())
        return page

    yield open_file
    page.close()
    assert not faults
