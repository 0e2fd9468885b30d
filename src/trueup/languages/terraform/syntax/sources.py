"""A module's files, parsed and with its override files merged in."""

import posixpath
import re

from msgspec import Struct, structs

from trueup.languages.files import Files
from trueup.languages.terraform.hcl import Attribute, Block, Body, as_attributes, parse_file
from trueup.languages.terraform.hcl.lexer import MARKS
from trueup.languages.terraform.hcl.structure import TOP_BLOCKS
from trueup.model.diagnostics import Diagnostic, TrueupError, did_you_mean, in_template

_LABEL_COUNTS = TOP_BLOCKS | {"atlas": 0}
_CONFIGURATION = re.compile(r"[^.#].*\.(tf|tofu)(\.json)?")
_READ = re.compile(rf"{_CONFIGURATION.pattern}|(terraform|.*\.auto)\.tfvars(\.json)?")
_OVERRIDE = re.compile(r"(.*[_/])?override\.(tf|tofu)(\.json)?")
_NAME = re.compile(rf"\w[\w{MARKS}-]*")
_BARE_EXPRESSION = re.compile(
    r"""^[^\S\n]*(?!depends_on|provider)[\w-]+[^\S\n]*=[^\S\n]*\[?\s*[a-z]\w*[.(]""", re.MULTILINE
)


class ParsedModule(Struct):
    """The top-level blocks of all of a module's files."""

    blocks: list[Block]
    """Each local value is a block `local "NAME" { value = ... }`."""
    is_legacy: bool
    """Whether every expression is inside "${...}", as before Terraform 0.12."""


def configuration_files(files: Files, folder: str) -> list[str]:
    """Return the paths of a folder's configuration files. `NAME.tofu` hides `NAME.tf`."""
    names = [name for name in files.listing(folder) or [] if _CONFIGURATION.fullmatch(name)]
    shadowed = {re.sub(r"\.tofu(\.json)?$", r".tf\1", name) for name in names if re.search(r"\.tofu(\.json)?$", name)}
    return [posixpath.normpath(posixpath.join(folder, name)) for name in names if name not in shadowed]


def misnamed_files(files: Files, folder: str) -> list[Diagnostic]:
    """Return a warning for each file in a folder that is passed over only for the capitals in its ending."""
    hint = "Terraform passes it over too. Write the ending in lower case."
    return [
        Diagnostic(
            f"{posixpath.join(folder, name)} is not read, since its ending has capitals",
            None,
            hint,
            "warning",
            code="file",
        )
        for name in files.listing(folder) or []
        if _READ.fullmatch(name.lower()) and not _READ.fullmatch(name)
    ]


def root_files(files: Files) -> tuple[str, list[str]]:
    """Return the root module's folder and the paths of its files."""
    path = files.inputs.path
    if files.listing(path) is None:
        return posixpath.normpath(posixpath.dirname(path)), [path]
    return posixpath.normpath(path), configuration_files(files, path)


def text_of(files: Files, path: str) -> str:
    """Return a file's text. If its lines end in a bare CR, use LF, or a comment would swallow the rest of the file."""
    text = files.text(path)
    return text if "\n" in text.rstrip() else text.replace("\r", "\n")


def read_source(files: Files, paths: list[str], problems: list[Diagnostic]) -> ParsedModule:
    """Parse a module's files and merge its override files. Raises TrueupError with the syntax errors of all files."""
    declared: dict[tuple[object, ...], Block] = {}
    unreadable, texts = [], []
    for path in sorted(paths, key=lambda path: bool(_OVERRIDE.fullmatch(path))):
        try:
            texts.append(text_of(files, path))
            file = parse_file(texts[-1], path)
        except TrueupError as error:
            unreadable += error.diagnostics
            continue
        problems += file.warnings
        for block in _top_blocks(file.body, problems):
            _declare(block, declared, bool(_OVERRIDE.fullmatch(path)), problems)
    if unreadable:
        raise TrueupError(*unreadable)
    is_native = not any(path.endswith(".json") for path in paths)
    is_legacy = is_native and any('"${' in text for text in texts) and not any(map(_BARE_EXPRESSION.search, texts))
    return ParsedModule(list(declared.values()), is_legacy)


def attributes_of(body: Body, keep: tuple[str, ...] = ()) -> dict[str, Attribute]:
    """Return a body's arguments, including the maps that old configurations write as blocks.

    Blocks whose types are in `keep` are real blocks, and are left out.
    """
    return body.attributes | as_attributes(block for block in body.blocks if block.type not in keep)


def _top_blocks(body: Body, problems: list[Diagnostic]) -> list[Block]:
    for attribute in body.attributes.values():
        hint = did_you_mean(attribute.name, _LABEL_COUNTS) or "The values of variables go in a .tfvars file."
        problems.append(in_template(f"{attribute.name} is set outside any block", attribute.span, hint))
    blocks = []
    for block in body.blocks:
        count = _LABEL_COUNTS.get(block.type)
        if count is None:
            hint = did_you_mean(block.type, _LABEL_COUNTS)
            problems.append(in_template(f"there is no block type {block.type!r}", block.span, hint))
        elif len(block.labels) != count:
            wanted = ("no label", "one label: its name", "two labels: its type and its name")[count]
            problems.append(in_template(f"a {block.type} block takes {wanted}", block.span))
        elif block.type != "output" and not all(map(_NAME.fullmatch, block.labels)):
            problems.append(in_template("a name has only letters, digits, _ and -", block.span))
        elif block.type == "locals":
            for name, each in attributes_of(block.body).items():
                blocks.append(Block(each.span, "local", [name], Body(each.span, {"value": each}, [])))
        else:
            blocks.append(block)
    return blocks


def _declare(
    block: Block, declared: dict[tuple[object, ...], Block], is_override: bool, problems: list[Diagnostic]
) -> None:
    alias = block.body.attributes.get("alias") if block.type == "provider" else None
    identity = (block.type, *block.labels, getattr(alias and alias.expression, "value", None))
    title, earlier = " ".join([block.type, ".".join(block.labels)]), declared.get(identity)
    if not block.labels:
        declared[block.type, len(declared)] = block
    elif earlier and is_override:
        declared[identity] = structs.replace(earlier, body=_merged(earlier.body, block.body))
    elif earlier:
        problems.append(in_template(f"{title} is declared twice", block.span, f"The first is at {earlier.span}."))
    elif is_override and block.type != "provider":
        problems.append(in_template(f"there is no {title} to override", block.span))
    else:
        declared[identity] = block


def _merged(base: Body, override: Body) -> Body:
    """Apply an override, which replaces arguments and all nested blocks of a type. Only `lifecycle` is merged."""

    def name(block: Block) -> str:
        return block.labels[0] if block.type == "dynamic" and block.labels else block.type

    replaced = {*override.attributes, *map(name, override.blocks)}
    lifecycle = next((block for block in base.blocks if block.type == "lifecycle"), None)
    blocks = [block for block in base.blocks if name(block) not in replaced]
    for block in override.blocks:
        if lifecycle and block.type == "lifecycle":
            block = structs.replace(block, body=_merged(lifecycle.body, block.body))
        blocks.append(block)
    kept = {key: attribute for key, attribute in base.attributes.items() if key not in replaced}
    return Body(base.span, kept | override.attributes, blocks)
