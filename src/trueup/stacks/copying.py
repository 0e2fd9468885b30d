"""What the fronts may do with a state as a whole: copy it, and name it without its password."""

from trueup.state import Copied, copy_state, label_of

__all__ = ["Copied", "copy_state", "label_of"]
