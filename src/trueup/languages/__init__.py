"""Templates in, Programs out."""

from trueup.languages.files import Files
from trueup.model.inputs import Inputs
from trueup.model.program import Program
from trueup.model.values import Json


def load(inputs: Inputs, *, validating: bool = False) -> Program:
    """Parse a template in whichever language it is. Raises TrueupError if it cannot be evaluated at all.

    When `validating`, a parameter that has no value is Unknown instead of an error.
    """
    files = Files(inputs)
    if not inputs.is_confined and (inputs.path.endswith((".tf", ".tf.json")) or files.listing(inputs.path) is not None):
        from trueup.languages import terraform

        return terraform.load(files, validating=validating)
    from trueup.languages import heat

    return heat.load(files, validating=validating)


def holds_values(inputs: Inputs, path: str) -> bool:
    """Whether it is a file of values: one that was given, or one that Terraform reads unasked."""
    return path in (*inputs.environments, *inputs.var_files) or ".tfvars" in path


def describe_types() -> dict[str, Json]:
    """By type name: `attributes`, and `properties` with type, required, default, allowed and nested properties."""
    from trueup.languages import heat, terraform

    return heat.describe_types() | terraform.describe_types()
