"""Virtual time, seeded chance and seeded scheduling for unmodified asyncio code."""

from .clock import EPOCH, real_monotonic
from .simulation import Simulation
from .stuck import Stuck
from .wall_clock import frozen_wall_clock

__all__ = ["EPOCH", "Simulation", "Stuck", "frozen_wall_clock", "real_monotonic"]
