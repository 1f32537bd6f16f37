"""A warehouse with robot safety, closures, message loss and faults, for planners and learners."""

import pettingzoo

from warehouse_env.batch import EpisodeError
from warehouse_env.coordinator.state import Lease
from warehouse_env.floor.state import Outcome
from warehouse_env.layout import Action, Kind, Layout, load_layout
from warehouse_env.monitor.metrics import Incident
from warehouse_env.observations import observation_layout
from warehouse_env.observer import Observer
from warehouse_env.parallel import WarehouseEnv
from warehouse_env.radio import Job
from warehouse_env.scenarios import SCENARIOS, load_settings
from warehouse_env.settings import Settings
from warehouse_env.vector import WarehouseVectorEnv
from warehouse_env.view import View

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
