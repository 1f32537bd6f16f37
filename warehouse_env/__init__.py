"""A warehouse with robot safety, closures, message loss and faults, for planners and learners."""

import pettingzoo

from warehouse_env.api.batch import EpisodeError
from warehouse_env.api.parallel import WarehouseEnv
from warehouse_env.api.vector import WarehouseVectorEnv
from warehouse_env.config.observation_layout import observation_layout
from warehouse_env.config.scenarios import SCENARIOS, load_settings
from warehouse_env.config.settings import Settings
from warehouse_env.layout import Action, Kind, Layout, load_layout
from warehouse_env.sensing.observer import Observer
from warehouse_env.sensing.view import View
from warehouse_env.simulation.coordinator.state import Lease
from warehouse_env.simulation.floor.state import Outcome
from warehouse_env.simulation.metrics import Incident
from warehouse_env.simulation.radio import Job

parallel_env = WarehouseEnv
vector_env = WarehouseVectorEnv

pettingzoo.register("parallel", "fleetgym/warehouse-v0", "warehouse_env:parallel_env")

__all__ = [
    "SCENARIOS",
    "Action",
    "EpisodeError",
    "Incident",
    "Job",
    "Kind",
    "Layout",
    "Lease",
    "Observer",
    "Outcome",
    "Settings",
    "View",
    "WarehouseEnv",
    "WarehouseVectorEnv",
    "load_layout",
    "load_settings",
    "observation_layout",
    "parallel_env",
    "vector_env",
]
