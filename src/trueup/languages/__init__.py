"""The entry points to the template languages. Each function picks Heat or Terraform from the inputs."""

from contextlib import suppress

from msgspec import structs

from trueup.languages.files import Files
from trueup.model.diagnostics import Diagnostic, TrueupError
from trueup.model.inputs import DIRECT, GivenValue, Inputs
from trueup.model.program import Program
from trueup.model.records import FormerOwner
from trueup.model.values import UNKNOWN, Json


def is_terraform(inputs: Inputs) -> bool:
    """Return whether the inputs name a folder, or a .tf or .tofu file. Confined inputs are always Heat's."""
    if inputs.is_confined or not inputs.path:
        return False
    is_configuration = inputs.path.lower().removesuffix(".json").endswith((".tf", ".tofu"))
    return is_configuration or Files(inputs).listing(inputs.path) is not None


def load(inputs: Inputs, *, validating: bool = False) -> Program:
    """Parse a template in either language. Raise TrueupError if it cannot be evaluated at all.

    When `validating`, a parameter that has no value is Unknown instead of an error.
    """
    files = Files(inputs)
    if is_terraform(inputs):
        from trueup.languages import terraform

        return terraform.load(files, validating=validating)
    from trueup.languages import heat

    return heat.load(files, validating=validating)


def _scratch_files(inputs: Inputs) -> Files:
    """Return a `Files` over a copy of the inputs, so that the files it reads are not stored with the stack."""
    return Files(structs.replace(inputs, files=dict(inputs.files), listings=dict(inputs.listings)))


def declared_names(inputs: Inputs) -> list[str] | None:
    """Return the names of the template's parameters or variables, or None if the template cannot be parsed."""
    if is_terraform(inputs):
        from trueup.languages.terraform.evaluation.variables import declared_names
    else:
        from trueup.languages.heat.syntax.given_values import declared_names
    try:
        return declared_names(_scratch_files(inputs))
    except TrueupError:
        return None


def without_placeholders(inputs: Inputs) -> Inputs | None:
    """Return the inputs with Unknown for each default that a user may be meant to replace, or None if there is none.

    That is every default in Terraform, whose own validation reads none, and an empty default in Heat.
    """
    if is_terraform(inputs):
        names = declared_names(inputs) or []
    else:
        from trueup.languages.heat.syntax.given_values import empty_defaults

        names = empty_defaults(_scratch_files(inputs))
    unknowns = dict.fromkeys({*names} - {each.name for each in given_values(inputs)}, UNKNOWN)
    return structs.replace(inputs, parameters=inputs.parameters | unknowns) if unknowns else None


def value_files(inputs: Inputs) -> set[str]:
    """Return the labels of the environment or variable files, including those that Terraform loads automatically."""
    if not is_terraform(inputs):
        return set(map(inputs.label, inputs.environments))
    from trueup.languages.terraform.evaluation.variables import value_paths

    return set(map(inputs.label, value_paths(_scratch_files(inputs))))


def given_values(inputs: Inputs, *, is_fresh: bool = False) -> list[GivenValue]:
    """Return every value that the inputs give, lowest precedence first. `load` reports those that cannot be read.

    `is_fresh` means that the inputs have not been loaded yet, so this process's environment variables apply.
    """
    values: list[GivenValue] = []
    with suppress(TrueupError):
        if is_terraform(inputs):
            from trueup.languages.terraform.evaluation import variables

            values += variables.environment_values(inputs, is_fresh=is_fresh)
            values += variables.file_values(_scratch_files(inputs))
        elif inputs.environments:
            from trueup.languages.heat.syntax.given_values import file_values

            values += file_values(_scratch_files(inputs))
    stated = (GivenValue(name=name, value=value, sources=[DIRECT]) for name, value in inputs.parameters.items())
    return [*values, *inputs.kept, *stated]


def selected_workspace(inputs: Inputs) -> str:
    """Return the Terraform workspace that the user's environment selects, or "" if it selects none."""
    if not is_terraform(inputs):
        return ""
    from trueup.languages.terraform.adoption import backend

    return backend.selected_workspace(_scratch_files(inputs))


def foreign_state(inputs: Inputs, stack: str) -> Diagnostic | None:
    """Return an error if another tool's state may already manage what the template declares."""
    if not is_terraform(inputs):
        return None
    from trueup.languages.terraform.adoption import backend

    return backend.live_state(_scratch_files(inputs), stack)


def locate_state(inputs: Inputs, owner: FormerOwner) -> FormerOwner:
    """Return `owner` with the location of the Terraform state that the configuration uses."""
    if not is_terraform(inputs):
        return owner
    from trueup.languages.terraform.adoption import backend

    return backend.located(_scratch_files(inputs), owner)


def holds_values(inputs: Inputs, path: str) -> bool:
    """Return whether `path` is an environment or variable file, given or loaded automatically by Terraform."""
    return path in (*inputs.environments, *inputs.var_files) or ".tfvars" in path


def describe_types() -> dict[str, Json]:
    """Return the schema of every resource type, by name.

    A schema has `attributes` and `properties`. A property has type, required, default, allowed and nested properties.
    """
    from trueup.languages import heat, terraform

    return heat.describe_types() | terraform.describe_types()
