"""The values that a Heat stack's environment files give, listed one by one so that a later apply can keep them."""

from trueup.languages.files import Files
from trueup.languages.heat.syntax.environment import load_environment
from trueup.languages.heat.syntax.library import Library
from trueup.model.inputs import GivenValue


def declared_names(files: Files) -> list[str]:
    """Return the names of the root template's parameters."""
    return list(Library(files).template(files.inputs.path).parameters)


def empty_defaults(files: Files) -> list[str]:
    """Return the names of the root template's parameters whose default is empty text."""
    parameters = Library(files).template(files.inputs.path).parameters
    return [name for name, each in parameters.items() if each.default == ""]


def file_values(files: Files) -> list[GivenValue]:
    """Return the files' values, lowest precedence first. The template is parsed only if a merge needs its types."""
    values = load_environment(files, {}).history
    if any(len(each.sources) > 1 for each in values):
        return load_environment(files, Library(files).template(files.inputs.path).parameters).history
    return values
