"""The window of `render_mode="human"`. A process has one, as pygame has one display."""

import os
from typing import Any

from warehouse_env.support.jit import Array

FRAMES_PER_SECOND = 8


class _Window:
    def __init__(self) -> None:
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        try:
            import pygame
        except ImportError:
            raise ValueError('A window needs pygame: pip install ".[window]"') from None
        self.pygame: Any = pygame
        try:
            pygame.display.init()
        except pygame.error as error:
            raise ValueError(f"Cannot open a window: {error}") from None
        self._clock = pygame.time.Clock()
        self._shape: tuple[int, ...] = ()

    def show(self, image: Array, title: str) -> None:
        pygame = self.pygame
        if not pygame.display.get_init():
            return
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            pygame.display.quit()
            return
        if image.shape != self._shape:
            self._shape = image.shape
            pygame.display.set_mode(image.shape[1::-1])
        pygame.display.set_caption(title)
        picture = pygame.surfarray.make_surface(image.swapaxes(0, 1))
        pygame.display.get_surface().blit(picture, (0, 0))
        pygame.display.flip()
        self._clock.tick(FRAMES_PER_SECOND)


_open: list[_Window] = []


def show_in_window(image: Array, title: str) -> None:
    """Waits, to keep the frame rate. Once the user closes the window, it does nothing."""
    if not _open:
        _open.append(_Window())
    _open[0].show(image, title)


def close_window() -> None:
    """The next picture opens a new one."""
    if _open:
        _open.pop().pygame.display.quit()
