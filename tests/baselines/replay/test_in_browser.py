"""The player and the report, used as a reader would."""

import csv
import io
import re
import shlex

import numpy as np
import pytest
from PIL import Image

from baselines import evaluate
from baselines.cli import main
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


def picture_ready(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def picture(page):
    picture_ready(page)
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
    player.click("#next-trouble")
    expect(player.locator("#trouble")).to_contain_text("safety stop at step 2: robot_0")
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
    expect(page.get_by_role("columnheader", name=name, exact=True).first).to_be_visible()
    charts = page.locator("img").evaluate_all("all => all.map(i => i.naturalWidth && i.alt)")
    assert charts == [
        "warehouse: orders an hour against robots",
        "warehouse: CPU, ms a step against robots",
        "warehouse, robots=4: result against CPU",
        "warehouse, robots=4: where robot time goes",
        "warehouse, robots=4: congestion",
    ]
    links = page.locator("figcaption a").evaluate_all("all => all.map(a => a.getAttribute('href'))")
    assert sorted(tmp_path / link for link in links) == sorted(tmp_path.glob("figures/*"))
    page.get_by_text("Settings", exact=True).click()
    expect(page.get_by_text("message_loss")).to_be_visible()
    page.get_by_role("link", name="Method").click()
    expect(page.locator("#method")).to_be_in_viewport()

    page.set_viewport_size({"width": 400, "height": 800})
    page.get_by_text("Each point of the sweep").click()
    hint = "box => [box.scrollWidth > box.clientWidth, getComputedStyle(box, '::before').height]"
    picture_ready(page)
    found = {tuple(each.evaluate(hint)) for each in page.locator(".scroll:visible").all()}
    assert (True, "20px") in found
    assert found <= {(True, "20px"), (False, "0px")}
    assert_dark_on_request(page)


def assert_dark_on_request(page):
    def brightness():
        return np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("L")).mean()

    assert brightness() > 200
    page.emulate_media(color_scheme="dark")
    assert brightness() < 70


def chosen_in_the_middle(page):
    """Whether the ring of the chosen robot is drawn round the middle of the first pane."""
    picture_ready(page)
    pixels = np.asarray(Image.open(io.BytesIO(page.locator("canvas").first.screenshot())))
    rows, columns = np.nonzero((pixels[..., :3] == (0, 0xA3, 0xC4)).all(axis=2))
    reach = np.hypot(rows - len(pixels) / 2, columns - pixels.shape[1] / 2).round()
    return np.bincount(reach.astype(int), minlength=1).max() > 90


def test_the_report_leads_from_a_frozen_run_to_its_cause(tmp_path, visit, monkeypatch):
    monkeypatch.chdir(tmp_path)
    evaluate("astar", "head_on", seeds=1, workers=1, out="out")
    with (tmp_path / "out" / "results.csv").open(newline="") as file:
        (row,) = csv.DictReader(file)
    page = visit(tmp_path / "out" / "report.html")
    with pytest.raises(SystemExit, match="0"):
        main(shlex.split(page.locator("td.command").inner_text())[1:])
    visit(tmp_path / "run.html")
    expect(page.locator("#trouble")).to_have_text(f"astar: freeze at step {row['frozen_from']}")
    for _ in range(3):
        page.keyboard.press("n")
        if "deadlock" in page.locator("#trouble").inner_text():
            break
    expect(page.locator("#clock")).to_contain_text(f"step {row['first_deadlock']} of")
    expect(page.locator("#trouble")).to_contain_text(re.compile(r"robot_\d, robot_\d"))
    assert chosen_in_the_middle(page)


def test_keys_work_whichever_control_has_the_focus(player):
    player.click("#goals")
    player.keyboard.press(" ")
    assert not player.is_checked("#goals")
    player.locator("#pick").press_sequentially("0")
    assert player.is_checked("#follow")
    player.keyboard.press("Escape")
    assert player.input_value("#pick") == ""


def test_the_keyboard_does_everything(player):
    whole, press = picture(player), player.keyboard.press
    press("+")
    zoomed = picture(player)
    press("d")
    assert len({whole, zoomed, picture(player)}) == 3
    press("0")
    assert picture(player) == whole
    press("]")
    expect(player.locator("#inspector th").first).to_have_text("robot_0")
    for key in ("Home", "End"):  # the robot is elsewhere by then
        press(key)
        assert chosen_in_the_middle(player)
    press("a")
    expect(player.locator("#follow")).not_to_be_checked()
    assert not chosen_in_the_middle(player)
    player.click("#back")
    player.select_option("#speed", "2")
    player.focus("#back")
    press("Home")
    press(" ")
    expect(player.locator("#play")).to_have_text("Pause")
    assert_dark_on_request(player)


def test_fingers_pinch_the_map_and_scroll_the_page(player):
    player.set_viewport_size({"width": 400, "height": 600})
    device = player.context.new_cdp_session(player)
    device.send("Emulation.setTouchEmulationEnabled", {"enabled": True, "maxTouchPoints": 2})
    whole, box = picture(player), player.locator("canvas").first.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def swipe(*strokes):
        for kind, share in [("touchStart", 0), *(("touchMove", n / 8) for n in range(1, 9))]:
            points = [
                {"x": x + a + share * right, "y": y + share * down} for a, right, down in strokes
            ]
            device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    swipe((-20, -40, 0), (20, 40, 0))
    assert picture(player) != whole
    player.keyboard.press("0")
    picture_ready(player)
    swipe((0, 0, -120))
    player.wait_for_function("() => scrollY > 50")


def test_each_pane_says_what_it_is_and_when_it_has_ended(standoff, tmp_path, visit):
    story = standoff.story.model_copy(update={"scenario": "brief", "scores": [0] * 4})
    brief = standoff._replace(story=story, frames=standoff.frames[:4])
    write_replays([standoff, brief], tmp_path / "run.html", start=8)
    page = visit(tmp_path / "run.html")
    expect(page.locator("h1")).to_have_text("<i>standoff</i> · brief")
    expect(page.locator("figcaption").last).to_contain_text("brief, seed 0ended at step 3")
    expect(page.locator("figcaption").first).not_to_contain_text("ended")
