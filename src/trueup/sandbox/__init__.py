"""An embedded OpenStack (Keystone, Nova, Cinder, Neutron and Glance) served over HTTP on loopback."""

from .errors import SandboxError
from .faults import Fault, LoggedRequest
from .runner import Sandbox
from .settings import Settings

__all__ = ["Fault", "LoggedRequest", "Sandbox", "SandboxError", "Settings"]
