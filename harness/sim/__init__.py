"""Virtual time, seeded chance and seeded scheduling for unmodified asyncio code."""

from .budget import Stuck
from .clock import EPOCH, real_monotonic
from .simulation import Simulation
from .stand_ins import frozen_wall_clock

__all__ = ["EPOCH", "Simulation", "Stuck", "frozen_wall_clock", "real_monotonic"]
