"""Named multiplication schedules, and the stored results of searches."""

from .definition import Schedule, Site, schedule
from .named import SCHEDULES
from .planbook import Plan, PlanBook
from .traffic import Traffic, traffic

__all__ = ["SCHEDULES", "Plan", "PlanBook", "Schedule", "Site", "Traffic", "schedule", "traffic"]
