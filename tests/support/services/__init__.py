"""What the shared tests know of each service that a cloud may lack. Each file here defines one `SERVICE`.

A test is about a service if the name of that file is in the test's own name, its parameters or its file's name, or if
it has `@pytest.mark.services("NAME")`. It is then skipped on a cloud without the service, and the `stack` fixture
looks there for leaks too. Other tests make no call to the service.
"""

import importlib
import pkgutil
import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path


@dataclass
class Service:
    api_name: str
    """What `Api` calls the service, such as `network`."""
    extension: str = ""
    """The alias of the Neutron extension, if the service is one."""
    lists: dict = field(default_factory=dict)
    """By name, how `Stack.inventory` lists a collection: a path whose reply has the items under that name, or a
    function that takes the `Api` and returns the ids."""
    cases: dict = field(default_factory=dict)
    """By kind, the conformance suite's `Case`."""
    holdings: dict = field(default_factory=dict)
    """By kind, what is compared with real Heat's results: a function that takes the `Api` and returns the bodies, and
    the attributes, with spaces between. Each body needs an `id`, and a `name` that tells it from others of its kind."""

    def is_offered(self, api):
        try:
            api.endpoint(self.api_name)
        except StopIteration:
            return False
        return not self.extension or api.reply(self.api_name, "GET", f"/extensions/{self.extension}").status == 200


@cache
def optional_services():
    """Return each service by the name of its file."""
    names = [each.name for each in pkgutil.iter_modules(__path__)]
    return {name: importlib.import_module(f"{__name__}.{name}").SERVICE for name in names}


def services_in(text):
    """Return the services that a test's or a file's name mentions."""
    return [service for name, service in optional_services().items() if name in text]


@cache
def optional_types():
    """Return the types that only the optional services' own templates have. `tests/differential` need not edit them."""
    tests, found = Path(__file__).parents[2], {True: set(), False: set()}
    for path in [*tests.glob("terraform/**/*.tf"), *tests.glob("heat_types/templates/*.yaml")]:
        text, types = path.read_text(), found[bool(services_in(path.stem))]
        types |= {"data." * (mode == "data") + type for mode, type in re.findall(r'(?m)^(\w+) "(\w+)" "', text)}
        both_spellings = text + text.replace("::Octavia::", "::Neutron::LBaaS::")
        types |= set(re.findall(r"(?:OS|AWS)(?:::\w+)+", both_spellings))
    return found[True] - found[False]


def services_of(test):
    marked = [name for mark in test.iter_markers("services") for name in mark.args]
    return services_in(" ".join([test.path.stem, test.name, *marked]))
