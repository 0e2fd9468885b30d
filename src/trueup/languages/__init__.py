"""Templates in, Programs out."""

from trueup.languages.files import Files
from trueup.model.inputs import Inputs
from trueup.model.program import Program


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
