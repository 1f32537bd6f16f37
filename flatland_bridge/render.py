"""Draws the track graph and the trains of a view."""

import numpy as np
from PIL import Image, ImageDraw

from flatland_bridge.engine.network import HEADINGS, NO_NODE, edges
from flatland_bridge.engine.view import RailView, State
from warehouse_env.support.jit import Array

COLOURS = {State.MOVING: (0, 137, 123), State.STOPPED: (239, 143, 0), State.BROKEN: (211, 47, 47)}
PAPER, _TRACK, STOP, TARGET = (250, 250, 247), (140, 146, 156), (222, 230, 242), (178, 200, 235)
_LONG_SIDE = 1000  # pixels aimed for
_OVERSAMPLE = 3  # Pillow draws without antialiasing, so the track is drawn large and reduced
_ARROW = np.array([(0.75, 0), (-0.55, 0.55), (-0.25, 0), (-0.55, -0.55)])  # along, across


class Painter:
    """Keeps the picture of one railway, and puts each step's trains on a copy."""

    def __init__(self, view: RailView) -> None:
        rows, columns, _ = view.network.node_at.shape
        self.cell_pixels = int(np.clip(_LONG_SIDE // max(rows, columns), 4, 24))
        nodes = view.network.nodes
        self._centres = np.column_stack([nodes["column"], nodes["row"]]) + 0.5
        self._ahead = HEADINGS[nodes["heading"], ::-1]

        scale = self.cell_pixels * _OVERSAMPLE
        image = Image.new("RGB", (columns * scale, rows * scale), PAPER)
        pen = ImageDraw.Draw(image)
        timetable = view.timetable
        stations = (timetable.stops["place"], STOP), (timetable.services["target"], TARGET)
        for places, colour in stations:
            for centre in self._centres[(timetable.distances[np.unique(places)] == 0).any(axis=0)]:
                pen.rectangle([*(centre - 0.5) * scale, *(centre + 0.5) * scale], colour)
        for tail, head in zip(*edges(view.network), strict=True):
            way_in, way_out = -self._ahead[tail] / 2, self._ahead[head] / 2
            bend = (way_in + way_out) / 4  # rounds a curve, and shows a dead end as a stub
            points = (self._centres[tail] + np.array([way_in, bend, way_out])) * scale
            pen.line(points.ravel().tolist(), _TRACK, max(_OVERSAMPLE, scale // 7), joint="curve")
        self._railway = image.reduce(_OVERSAMPLE)

    def frame(self, view: RailView) -> Array:
        """(height, width, 3) uint8. A train is an arrow, coloured by its state."""
        image = self._railway.copy()
        pen = ImageDraw.Draw(image)
        for train in view.trains[view.trains["node"] != NO_NODE]:
            across, down = self._ahead[train["node"]]
            corners = self._centres[train["node"]] + _ARROW @ [(across, down), (-down, across)]
            pen.polygon((corners * self.cell_pixels).ravel().tolist(), COLOURS[train["state"]])
        return np.array(image)


def as_text(view: RailView) -> str:
    """Track as `.`, switches as `+`, moving trains as arrows, stopped `o` and broken `x`."""
    nodes = view.network.nodes
    cells = np.full(view.network.node_at.shape[:2], " ")
    cells[nodes["row"], nodes["column"]] = "."
    switches = nodes[nodes["exits"] > 1]
    cells[switches["row"], switches["column"]] = "+"
    standing = {State.STOPPED: "o", State.BROKEN: "x"}
    for train in view.trains[view.trains["node"] != NO_NODE]:
        node = nodes[train["node"]]
        cells[node["row"], node["column"]] = standing.get(train["state"], "^>v<"[node["heading"]])
    return "\n".join("".join(row) for row in cells)
