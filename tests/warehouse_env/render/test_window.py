import numpy as np
import pytest

import warehouse_env
from warehouse_env.render import close_window


def test_the_window_shows_the_floor_until_the_user_closes_it(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pygame = pytest.importorskip("pygame", reason="needs the window extra")
    env = warehouse_env.parallel_env()
    env.reset(seed=0)
    try:
        assert env.render("human") is None
        shown = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
        assert np.array_equal(shown, env.render("rgb_array"))
        pygame.event.post(pygame.event.Event(pygame.QUIT))
        env.render("human")
        env.render("human")
        assert not pygame.display.get_init()
    finally:
        close_window()
