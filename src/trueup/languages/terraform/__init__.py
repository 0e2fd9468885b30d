"""Terraform configurations, loaded as a `Program`.

`hcl` parses and evaluates expressions. `syntax` reads a module's files into declarations and sorts them. `evaluation`
walks the declarations: a `Frame` is one instance of a module, an `Expansion` is a block with the instances that its
count or for_each gives, and a `ResourceInstance` is one resource. The tables in `types` lower each resource to objects.
`adoption` reads Terraform's own state.
"""

from trueup.languages.budget import Budget
from trueup.languages.files import Files
from trueup.model.diagnostics import ArgumentError, Diagnostic, Span, TrueupError, errors_in
from trueup.model.program import Program
from trueup.model.remedies import Repeat
from trueup.model.values import Json


def load(files: Files, *, validating: bool = False) -> Program:
    """Read a configuration and its variables' values into a Program.

    Raises TrueupError if a file cannot be parsed, or if errors in the variables or the login leave nothing to plan
    with. The values of ephemeral variables are removed from `files.inputs`.
    """
    budget = Budget()
    budget.position = Span(files.inputs.path)
    with budget:
        return _load(files, validating)


def _load(files: Files, validating: bool) -> Program:
    from trueup.languages.terraform.evaluation.directives import directives_of
    from trueup.languages.terraform.evaluation.ephemeral_conditions import check_conditions
    from trueup.languages.terraform.evaluation.ephemeral_inputs import drop_values
    from trueup.languages.terraform.evaluation.program import TerraformProgram
    from trueup.languages.terraform.evaluation.run import Configuration
    from trueup.languages.terraform.evaluation.variables import keep_environment, root_values
    from trueup.languages.terraform.syntax.modules import ModuleLoader
    from trueup.languages.terraform.syntax.ordering import order_of
    from trueup.languages.terraform.syntax.provider_versions import asks_for_older
    from trueup.languages.terraform.syntax.sources import misnamed_files, root_files

    path, is_replay = files.inputs.path, bool(files.inputs.files)
    if files.inputs.environments:
        hint = Repeat("Pass a .tfvars file with {}.", "var_files")
        raise ArgumentError("environment files are for Heat templates", hint=hint)
    folder, paths = root_files(files)
    if not paths:
        hint_for_heat = "For a Heat template, name the file itself."
        raise ArgumentError(*misnamed_files(files, folder), f"there is no .tf file in {path}", hint=hint_for_heat)
    loader = ModuleLoader(files)
    root = loader.read(folder, paths)
    for each in (path, *loader.modules):
        loader.problems += misnamed_files(files, each)
    if not is_replay:
        keep_environment(root, files)
    problems: list[Diagnostic] = []
    variables = root_values(root, files, problems, validating=validating)
    if ephemeral := root.ephemeral_variables():
        drop_values(files, ephemeral)
    order = order_of(root, loader.problems)
    configuration = Configuration(files=files, root=root, order=order, variables=variables, validating=validating)
    configuration.brackets_ipv6 = asks_for_older((3, 2, 0), loader.provider_versions, files, folder)
    if errors_in(problems) and not validating:
        raise TrueupError(*loader.problems, *problems)
    directives = directives_of(configuration, problems)
    if errors_in(problems) and not validating:
        raise TrueupError(*dict.fromkeys([*loader.problems, *problems]))
    if any(each.ephemeral for module in (root, *loader.modules.values()) for each in module.declared.values()):
        problems += check_conditions(configuration)
    return TerraformProgram(configuration, directives, [*loader.problems, *problems])


def describe_types() -> dict[str, Json]:
    """Return the arguments and attribute names of every supported resource type and data source, by type name."""
    from trueup.languages.terraform.schema import describe
    from trueup.languages.terraform.types import TYPES

    return {
        name: {"properties": describe(each.arguments), "attributes": each.attribute_names}
        for name, each in sorted(TYPES.items())
    }
