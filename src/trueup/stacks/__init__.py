"""The use cases. Every front goes through these, so there is one engine.

Those that reach the cloud are coroutines. All raise TrueupError, whose diagnostics carry their excerpts.
"""

from trueup.cloud import Login
from trueup.planner import Options
from trueup.stacks.adopting import Takeover, adopt_from_heat, adopt_from_tfstate, import_object, recover
from trueup.stacks.applying import apply, apply_saved, destroy, rollback
from trueup.stacks.editing import forget, move
from trueup.stacks.planning import Planned, drift, plan, validate
from trueup.stacks.reading import StackDetails, describe_types, events, history, list_stacks, outputs, show
from trueup.stacks.session import Approval, DataLossRefused, Outcome, Session, Source, data_folder, default_state

__all__ = [
    "Approval",
    "DataLossRefused",
    "Login",
    "Options",
    "Outcome",
    "Planned",
    "Session",
    "Source",
    "StackDetails",
    "Takeover",
    "adopt_from_heat",
    "adopt_from_tfstate",
    "apply",
    "apply_saved",
    "data_folder",
    "default_state",
    "describe_types",
    "destroy",
    "drift",
    "events",
    "forget",
    "history",
    "import_object",
    "list_stacks",
    "move",
    "outputs",
    "plan",
    "recover",
    "rollback",
    "show",
    "validate",
]
