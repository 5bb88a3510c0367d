"""Simulated power traces of protected functions, their statistics, and skipped instructions.

It needs Numba, which takes long to import, so `limbsmith.verify` does not import it.
"""

from .evaluation import Evaluation, analyse, simulate
from .faults import Campaign, Fault, skip_instructions
from .statistics import Attack, Leak, TTest

__all__ = ["Attack", "Campaign", "Evaluation", "Fault", "Leak", "TTest", "analyse", "simulate", "skip_instructions"]
