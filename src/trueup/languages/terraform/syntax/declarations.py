"""The declarations of a module, after its files are read and its references are resolved."""

from __future__ import annotations

from msgspec import Struct

from trueup.languages.terraform.hcl import ANY, Expression, Reference, Type, syntax
from trueup.languages.terraform.resource_type import Path, TerraformType
from trueup.languages.terraform.syntax.bodies import CheckedBody
from trueup.languages.terraform.syntax.references import Repeat, Use
from trueup.model.diagnostics import Diagnostic, Severity, Span
from trueup.model.values import Value


class Condition(Struct, frozen=True):
    test: Expression
    message: Expression


class Declaration(Struct, kw_only=True, eq=False):
    """Something that a module declares, with the references that it makes."""

    name: str
    """The name as a reference spells it: `var.a`, `module.b` or `data.c.d`. An output is `output.e`."""
    span: Span
    uses: list[Use] = []
    depends_on: list[Use] = []
    ephemeral: bool = False
    """Whether this is a variable or an output whose value must not be stored."""

    def all_uses(self) -> list[tuple[Use, bool]]:
        """Return each reference, with whether it is in depends_on and so waits for the whole of its target."""
        return [*((use, False) for use in self.uses), *((use, True) for use in self.depends_on)]


class InputVariable(Declaration, kw_only=True):
    type: Type = ANY
    is_text: bool = True
    """Whether a value from the command line or the environment is literal text, and not an expression."""
    has_default: bool = False
    default: Value = None
    sensitive: bool = False
    nullable: bool = True


class NamedValue(Declaration, kw_only=True):
    """A local value or an output."""

    expression: Expression
    sensitive: bool = False
    description: str = ""
    preconditions: list[Condition] = []


class Check(Declaration, kw_only=True):
    """A check block, or the validations of a variable."""

    conditions: list[Condition]
    severity: Severity
    failure: str = ""
    """The start of the message for a condition that fails."""


class Repeatable(Declaration, kw_only=True):
    """A block that can have count or for_each: a resource, a data source or a module call."""

    repeat: Repeat = ""
    over: Expression | None = None
    """The expression of count or for_each."""


class Lifecycle(Struct, kw_only=True):
    create_before_destroy: bool = False
    prevent_destroy: bool = False
    ignored: list[Path] = []
    """The paths that ignore_changes lists. `("*",)` stands for `all`."""
    triggers: list[Use] = []
    """The references in replace_triggered_by."""
    preconditions: list[Condition] = []
    postconditions: list[Condition] = []


class ResourceBlock(Repeatable, kw_only=True):
    """A resource or data block."""

    type_name: str
    type: TerraformType | None = None
    content: CheckedBody | None = None
    """None if the type is not supported."""
    unsupported: list[Diagnostic] = []
    """The errors for its type or provisioners. They count only if the block has an instance."""
    lifecycle: Lifecycle
    provider: str = ""
    """`openstack` or `openstack.ALIAS`. Empty for the types of other providers."""
    is_scoped: bool = False
    """Whether this is a data source inside a check block, whose errors are only warnings."""


class ModuleCall(Repeatable, kw_only=True):
    module: Module | None = None
    """The called module. None if it cannot be read."""
    arguments: dict[str, tuple[Expression, list[Use]]] = {}
    """The expression for each variable that the call sets, with its references, by `var.NAME`."""
    providers: dict[str, str] = {}
    """For each provider name in the called module, the name in the calling module."""


class MovedBlock(Struct, frozen=True):
    """A moved block, or a removed block with `destroy = false`."""

    span: Span
    old: Reference
    new: Reference | None
    """None for a removed block, whose objects are released."""


class ImportBlock(Struct, frozen=True):
    span: Span
    to: syntax.Traversal
    id: Expression
    over: Expression | None
    """The expression of for_each."""


class Module(Struct, kw_only=True, eq=False):
    """The declarations in one folder. All calls of the folder share one `Module`."""

    folder: str
    is_legacy: bool
    """Whether the module is written in the style of Terraform before 0.12."""
    declared: dict[str, Declaration] = {}
    uses: dict[Reference, Use] = {}
    providers: dict[str, CheckedBody] = {}
    """OpenStack's provider blocks, as `openstack` or `openstack.ALIAS`."""
    moves: list[MovedBlock] = []
    imports: list[ImportBlock] = []
    encryption: Span | None = None
    """The position of an `encryption` block that asks for encryption, if there is one."""
    credentials: list[str] = []
    """The names of the credentials written in blocks that trueup does not use, such as a backend."""

    def names(self, prefix: str) -> list[str]:
        """Return the names that are declared under a prefix such as `var.`, without the prefix."""
        return [name.removeprefix(prefix) for name in self.declared if name.startswith(prefix)]

    def ephemeral_variables(self) -> list[str]:
        return [name for name in self.names("var.") if self.declared[f"var.{name}"].ephemeral]
