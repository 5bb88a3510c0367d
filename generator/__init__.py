"""Generates scheduled assembly for elliptic curves. Nothing is written before it has been proved."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import kernel as kernel
    from .api import library as library
    from .custom import formula as formula
    from .dropins.api import dropin as dropin
    from .errors import RequestError as RequestError
    from .explore.comparison import Comparison as Comparison
    from .explore.sweep import compare_schedules as compare_schedules
    from .fitting import Generated as Generated
    from .fpga.api import Core as Core
    from .fpga.api import fpga_core as fpga_core
    from .leakage_report import write_leakage_report as write_leakage_report
    from .listing import catalogue as catalogue
    from .options import Options as Options
    from .output import Output as Output
    from .output import ProofError as ProofError
    from .tracing import FieldElement as FieldElement
    from .tuning import Tuning as Tuning
    from .tuning import tune as tune

_MODULES = {
    "kernel": "api",
    "library": "api",
    "dropin": "dropins.api",
    "fpga_core": "fpga.api",
    "Core": "fpga.api",
    "formula": "custom",
    "FieldElement": "tracing",
    "compare_schedules": "explore.sweep",
    "Comparison": "explore.comparison",
    "tune": "tuning",
    "Tuning": "tuning",
    "write_leakage_report": "leakage_report",
    "catalogue": "listing",
    "RequestError": "errors",
    "Options": "options",
    "Output": "output",
    "Generated": "fitting",
    "ProofError": "output",
}
__all__ = list(_MODULES)


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    """Import on first use. Numba and SymPy take a second to load, and Ctrl-C has to be handled by then."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)
