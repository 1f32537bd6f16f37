"""Recording a run, and showing it as an HTML player or a GIF."""

from baselines.replay.recording import Camera, Frame, Recorder, Replay, Stage, Swatch

__all__ = ["Camera", "Frame", "Recorder", "Replay", "Stage", "Swatch"]
