"""The player and the report, used as a reader would."""

import pytest

from baselines import evaluate
from baselines.replay.output import write_replays

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect
pytestmark = pytest.mark.slow


@pytest.fixture
def player(standoff, tmp_path, visit):
    write_replays(
        [standoff, standoff._replace(story=standoff.story.model_copy(update={"policy": "twin"}))],
        tmp_path / "run.html",
    )
    page = visit(tmp_path / "run.html")
    expect(page.locator("#clock")).to_have_text("step 0 of 30")
    return page


def picture(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.locator("canvas").last.evaluate("canvas => canvas.toDataURL()")


def test_scrubbing_stepping_and_playing(player):
    clock, start = player.locator("#clock"), picture(player)
    track = player.locator("#scrub").bounding_box()
    player.mouse.move(track["x"] + 5, middle := track["y"] + track["height"] / 2)
    player.mouse.down()
    player.mouse.move(track["x"] + track["width"] / 2, middle, steps=4)
    player.mouse.up()
    expect(clock).to_have_text("step 15 of 30")
    assert picture(player) != start
    player.keyboard.press("ArrowRight")
    expect(clock).to_have_text("step 16 of 30")
    player.click("#deadlock")
    expect(clock).to_have_text("step 1 of 30")
    player.select_option("#speed", "120")
    player.click("#play")
    expect(clock).to_have_text("step 30 of 30")
    expect(player.locator("#play")).to_have_text("Play")


def test_clicking_a_robot_inspects_it_in_both_runs(player):
    player.fill("#scrub", "15")
    canvas = player.locator("canvas").first
    box = canvas.bounding_box()
    cell = 0.97 * min(box["width"] / 5, box["height"] / 3)
    canvas.click(position={"x": box["width"] / 2 + 2 * cell, "y": box["height"] / 2 + cell})
    lines = player.locator("#inspector tr")
    expect(lines.first.locator("th")).to_have_text(["robot_2", "</script><b>mine</b>", "twin"])
    expect(lines.filter(has_text="state").locator("td")).to_have_text(["state", "dead", "dead"])
    expect(lines.filter(has_text="lease")).to_contain_text("declared dead")
    player.fill("#pick", "0")
    expect(lines.filter(has_text="deadlock")).to_contain_text("→")
    expect(player.locator("h1")).to_have_text("<i>standoff</i>")


def test_zooming_one_run_zooms_the_other(player):
    whole = picture(player)
    player.locator("canvas").first.hover()
    player.mouse.wheel(0, -300)
    assert picture(player) != whole
    player.click("#fit")
    assert picture(player) == whole


def test_the_report_shows_its_charts_and_keeps_names_as_text(tmp_path, visit):
    name = "_<img src=x onerror=alert(1)> $a^$ & 機"
    policies = {name: "random", "still": lambda seen: {}}
    evaluate(policies, seeds=2, sweep={"robots": [2, 4]}, max_cycles=40, workers=1, out=tmp_path)
    page = visit(tmp_path / "report.html")
    expect(page.get_by_role("cell", name=name, exact=True)).to_have_count(3)
    charts = page.locator("img").evaluate_all("all => all.map(i => i.naturalWidth && i.alt)")
    assert charts == [
        "warehouse: orders an hour against robots",
        "warehouse: CPU of the policy, ms a step against robots",
        "Result against CPU time",
        "Where robot time goes",
        "Congestion",
    ]
    page.get_by_text("Settings", exact=True).click()
    expect(page.get_by_text("message_loss")).to_be_visible()
    page.get_by_role("link", name="Method").click()
    expect(page.locator("#method")).to_be_in_viewport()
