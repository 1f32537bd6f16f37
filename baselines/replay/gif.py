"""Replays side by side as an animated GIF."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from baselines.replay.recording import (
    CELL,
    CLOSURE_COLOURS,
    DEADLOCK_COLOUR,
    FIELDS,
    Replay,
    Swatch,
    looks_seen,
)

_WIDTH, _HEIGHT = 1000, 720  # pixels aimed for
_LEAST_WIDTH = 300  # of a pane, for its caption
_GAP, _CAPTION = 12, 26
_FINE = 3  # Pillow draws without antialiasing, so panes are drawn large and reduced
_INK, _NOTE, _PAPER, _TRACK = "#1c2330", "#565d68", "#ffffff", "#8c929c"
_ARROW = np.array([(0.7, 0), (-0.5, 0.5), (-0.2, 0), (-0.5, -0.5)])  # along, across
_AHEAD = ((0, -1), (1, 0), (0, 1), (-1, 0))
_CURVE = np.array([((1 - t) ** 2, 2 * t * (1 - t), t**2) for t in np.linspace(0, 1, 5)])  # Bezier
_STEP_MS = 100


def gif(replays: Sequence[Replay], steps: range) -> bytes:
    rows, columns = replays[0].ground.shape
    size = int(np.clip(min(_WIDTH // (columns * len(replays)), _HEIGHT // rows), 1, 24))
    panes = [_Pane(replay, size) for replay in replays]
    pitch = max(columns * size, _LEAST_WIDTH) + _GAP
    font = ImageFont.load_default(14)
    sheet = _sheet(replays, pitch * len(panes) + _GAP, _CAPTION + rows * size + _GAP)
    palette = _palette(replays[0])

    def picture(step: int) -> Image.Image:
        image = sheet.copy()
        pen = ImageDraw.Draw(image)
        for index, (story, _, frames) in enumerate(replays):
            shown, left = min(step, len(frames) - 1), _GAP + index * pitch
            image.paste(panes[index].draw(shown), (left, _CAPTION))
            tally = f"step {shown}, {story.stage.score} {story.scores[shown]:g}"
            name = " ".join(story.policy.split())[: (pitch - 190) // 8]
            pen.text((left, 19), name, _INK, font, "ls")
            pen.text((left + pitch - 2 * _GAP, 19), tally, _NOTE, font, "rs")
        return image.quantize(palette=palette, dither=Image.Dither.NONE)

    file, pictures = io.BytesIO(), map(picture, steps)
    next(pictures).save(
        file, "GIF", save_all=True, append_images=pictures, duration=_STEP_MS, loop=0
    )
    return file.getvalue()


class _Pane:
    def __init__(self, replay: Replay, size: int) -> None:
        self._replay, stage = replay, replay.story.stage
        self._fine = _FINE if size > 2 else 1
        self._scale = scale = size * self._fine
        colours = np.array([ImageColor.getrgb(each.colour) for each in stage.grounds], np.uint8)
        self._ground = Image.fromarray(colours[replay.ground].repeat(scale, 0).repeat(scale, 1))
        pen = ImageDraw.Draw(self._ground)
        for track in np.reshape(stage.tracks, (-1, 3, 2)):
            pen.line(
                (scale * _CURVE @ track).ravel().tolist(), _TRACK, max(scale // 7, 1), joint="curve"
            )

    def draw(self, step: int) -> Image.Image:
        story, _, frames = self._replay
        image = self._ground.copy()
        pen, line = ImageDraw.Draw(image), max(self._scale // 10, 1)
        for closure in [each for each in story.closures if each.step <= step][-1:]:
            for state, colour in CLOSURE_COLOURS.items():
                for cell in getattr(closure, state):
                    pen.rectangle(self._box(cell, 0.5), colour)
        agents = [row for row in frames[step, : len(FIELDS)].T.tolist() if row[CELL] >= 0]
        for cell, believed, goal, look, *_ in agents:
            colour = story.stage.looks[look].colour
            if goal >= 0:
                pen.ellipse(self._box(goal, 0.13), colour)
            if believed not in (-1, cell):
                pen.ellipse(self._box(believed, 0.38), outline=colour, width=line)
        for deadlock in story.deadlocks:
            if deadlock.first <= step <= deadlock.last:
                cells = frames[step, CELL, list(deadlock.agents)].tolist()
                for radius, colour in ((0.66, DEADLOCK_COLOUR), (0.52, _PAPER)):
                    for cell in cells:
                        pen.rectangle(self._box(cell, radius), colour)
        for cell, _, _, look, loaded, heading in agents:
            colour = story.stage.looks[look].colour
            if heading >= 0:
                x, y = _AHEAD[heading]
                corners = np.add(self._box(cell, 0)[:2], self._scale * _ARROW @ [(x, y), (-y, x)])
                pen.polygon(corners.ravel().tolist(), colour)
            else:
                pen.ellipse(self._box(cell, 0.42), colour)
            if loaded > 0:
                pen.rectangle(self._box(cell, 0.15), _PAPER)
        return image.reduce(self._fine)

    def _box(self, cell: int, radius: float) -> list[float]:
        row, column = divmod(cell, self._replay.ground.shape[1])
        return [
            (at + 0.5 + side) * self._scale for side in (-radius, radius) for at in (column, row)
        ]


def _sheet(replays: Sequence[Replay], width: int, top: int) -> Image.Image:
    """The empty page, with a legend below `top`."""
    font = ImageFont.load_default(12)
    entries = looks_seen(replays)
    if any(len(each.story.closures) > 1 for each in replays):
        entries.append(Swatch("closed", CLOSURE_COLOURS["closed"]))
    if any(each.story.deadlocks for each in replays):
        entries.append(Swatch("deadlock", DEADLOCK_COLOUR))
    placed, x, y = [], _GAP, top
    for label, colour in entries:
        span = int(font.getlength(label)) + 28
        if x + span > width:
            x, y = _GAP, y + 18
        placed.append((label, colour, x, y))
        x += span
    sheet = Image.new("RGB", (width, y + 20), _PAPER)
    pen = ImageDraw.Draw(sheet)
    for label, colour, x, y in placed:
        pen.rectangle((x, y, x + 10, y + 10), colour)
        pen.text((x + 15, y + 10), label, _INK, font, "ls")
    return sheet


def _palette(replay: Replay) -> Image.Image:
    """One for all frames, so that only what moves is stored: each ink blended into each ground."""
    stage = replay.story.stage
    inks = [each.colour for each in stage.looks] + [_INK, _NOTE, _TRACK, DEADLOCK_COLOUR]
    grounds = [each.colour for each in stage.grounds] + [_PAPER, CLOSURE_COLOURS["closed"]]
    ink, ground = (np.array([ImageColor.getrgb(each) for each in part]) for part in (inks, grounds))
    blends = [share * ink[:, None] + (1 - share) * ground for share in (0.5, 0.25, 0.75)]
    closing = ImageColor.getrgb(CLOSURE_COLOURS["closing"])
    colours = np.vstack([ground, ink, closing, *(each.reshape(-1, 3) for each in blends)])[:256]
    palette = Image.new("P", (1, 1))
    palette.putpalette(colours.round().astype(np.uint8).tobytes())
    return palette
