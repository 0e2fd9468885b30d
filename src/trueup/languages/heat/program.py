"""A Heat template, with its environment, as the engine sees it."""

from collections.abc import Iterator

from trueup.languages.files import Files
from trueup.languages.heat.catalog import make
from trueup.languages.heat.environment import load_environment
from trueup.languages.heat.instance import Place
from trueup.languages.heat.library import Library
from trueup.languages.heat.nested import adopted_identity
from trueup.languages.heat.run import Run
from trueup.languages.heat.scope import Scope
from trueup.model.diagnostics import Span
from trueup.model.objects import Output, Resource
from trueup.model.program import Directives, Known


class HeatProgram:
    def __init__(self, files: Files, validating: bool) -> None:
        self._library = Library(files)
        self._template = self._library.template(files.inputs.path)
        self._environment = load_environment(files, self._template.parameters)
        self._validating = validating
        self._root: Scope | None = None

    @property
    def directives(self) -> Directives:
        """What has gained an external_id is no longer ours, and stays in the cloud. Only `resources` can tell."""
        instances = self._root.run.instances.values() if self._root else ()
        return Directives(released=[each.address for each in instances if each.is_external])

    def resources(self, known: Known) -> Iterator[Resource]:
        environment = self._environment
        run = Run(known, self._library, environment, self._validating)
        adopted = adopted_identity(known, "")
        name, id = adopted.get("stack_name", known.stack.name), adopted.get("stack_id", known.stack.id)
        registry = environment.registry
        root = Scope(run, self._template, registry, lambda: environment.parameters, name=name, id=id)
        self._root = root
        for problem in environment.problems:
            run.report(problem)
        run.make_room(self._library.least_resources(self._template, registry.types), Span(self._template.path))
        if memory := root.start() | adopted:
            run.fixed[""] = Resource(address="", type="OS::Heat::Stack", memory=memory)
            yield run.fixed[""]
        place = Place(root, registry, name, None)
        yield from root.expand(lambda definition: make(place, definition), frozenset())

    def _scope(self, known: Known) -> Scope:
        assert self._root is not None and self._root.run.known is known, "`resources` runs first, with this Known"
        return self._root

    def resource(self, address: str, known: Known) -> Resource:
        run = self._scope(known).run
        run.advance()
        return run.fixed.get(address) or run.instances[address].resource()

    def outputs(self, known: Known) -> dict[str, Output]:
        root = self._scope(known)
        root.run.advance(forget=True)
        for instance in root.run.instances.values():
            instance.update_memory()
        outputs = {}
        for name, cell in root.outputs.items():
            value = cell.get()
            if cell.held:
                root.run.warn_of(cell.held, f"output {name} is left empty")
            outputs[name] = Output(None if cell.held else value, self._template.outputs[name].description)
        return outputs
