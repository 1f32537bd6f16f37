"""Roads for tables of one's own. The environment's roads move on, and a view does not."""

import numpy as np

from warehouse_env.layout.roads import Roads, set_all_access
from warehouse_env.view import View


class OwnRoads:
    """A copy of the roads that shows the closures of the view that it last followed."""

    def __init__(self, view: View) -> None:
        self.roads, self._access = Roads(*map(np.copy, view.tables().roads)), view.access

    def follow(self, view: View) -> None:
        if view.access is not self._access:
            self._access = view.access
            set_all_access(self.roads, view.access.copy())
