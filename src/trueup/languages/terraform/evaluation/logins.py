"""The logins that a configuration's provider blocks describe, and which of them is the main one."""

from functools import partial

from msgspec import Struct

from trueup.languages.terraform import hcl
from trueup.languages.terraform.evaluation.frames import Frame
from trueup.languages.terraform.syntax.bodies import BodyEvaluation, CheckedBody
from trueup.languages.terraform.syntax.declarations import ModuleCall, ResourceBlock
from trueup.languages.terraform.types.login import login_of, pasted_files
from trueup.model.diagnostics import Diagnostic, in_template
from trueup.model.values import Json, is_known, reveal

_DEFAULT = "openstack"


class Logins(Struct):
    """A configuration's providers, by the names that `Frame.provider` gives."""

    main: Json
    """The settings of the default provider if a resource uses it, and else those of the first that one uses."""
    settings: dict[str, Json]
    """Each provider's settings. One that no resource uses is left out if it has a problem."""
    regions: list[str]
    """As `Directives.regions`."""
    unused_problems: list[Diagnostic]

    @property
    def others(self) -> dict[str, Json]:
        """The settings that differ from the main ones."""
        return {name: each for name, each in self.settings.items() if reveal(each) != reveal(self.main)}


def logins_of(frames: list[Frame], problems: list[Diagnostic]) -> Logins:
    """Evaluate the provider blocks. The problems of those that resources use are added to `problems`.

    An unused block may still be the way to objects that have left the configuration.
    """
    declared = [(frame, each) for frame in frames for each in frame.module.declared.values()]
    users = [(frame, each) for frame, each in declared if isinstance(each, ResourceBlock) and each.provider]
    used = [frame.provider(block.provider) for frame, block in users]
    if not used and any(
        isinstance(each, ModuleCall) and not frame.expansion(each).is_known for frame, each in declared
    ):
        used = [_DEFAULT]
    logins = Logins({}, {_DEFAULT: {}}, [], [])
    for frame in frames:
        for local_name, content in frame.module.providers.items():
            found: list[Diagnostic] = []
            name = frame.prefix + local_name
            logins.settings[name] = _settings(frame, content, found, frame.run.validating and name in used)
            (problems if name in used else logins.unused_problems).extend(found)
            if found and name not in used:
                del logins.settings[name]
    logins.main = logins.settings.get(_DEFAULT if _DEFAULT in used else used[0], {}) if used else {}
    others = logins.others
    regions = (_stated_region(frame, block) for frame, block in users if frame.provider(block.provider) not in others)
    logins.regions = list(dict.fromkeys(filter(None, regions)))
    return logins


def _settings(frame: Frame, content: CheckedBody, problems: list[Diagnostic], may_lack_values: bool) -> Json:
    values = BodyEvaluation(problems.append, True, {}).values(content, frame.scope)
    for name in [name for name, value in values.items() if not is_known(value)]:
        del values[name]
        if not may_lack_values:
            hint = "Pass it in as a variable, or use clouds.yaml."
            problems.append(
                in_template(f"{name} must be known before anything is read or made", values.spans[name], hint)
            )
    for name in pasted_files(values):
        del values[name]
        # The error has no position, since the source line that it would show may hold the key.
        problems.append(in_template(f"the provider's {name} must be the path of a file, and not its content"))
    return login_of(values, frame.run.host)


def _stated_region(frame: Frame, block: ResourceBlock) -> str | None:
    """Return a resource's own region. Some configurations set the region on each resource, not on the provider."""
    for setting in block.content.settings if block.content and block.provider else ():
        if setting.name == "region" and not setting.varies:
            region = frame.run.attempt(partial(hcl.evaluate, setting.expression, frame.scope), "")
            return region if isinstance(region, str) else None
    return None
