"""The parser's place in the tokens, and the errors for finding the wrong one there."""

from trueup.languages.terraform.hcl.errors import static_error
from trueup.languages.terraform.hcl.lexer import Locate, Token
from trueup.languages.terraform.hcl.syntax import MAX_DEPTH
from trueup.model.diagnostics import Span, TrueupError

_TOKEN_NAMES = {
    "eof": "the end of the file",
    "newline": "the end of the line",
    "string": "a string",
    "open": "a string",
    "number": "a number",
    "name": "a name",
    "end": "'}'",
}


class Cursor:
    def __init__(self, tokens: list[Token], locate: Locate) -> None:
        self.tokens = tokens
        self.locate = locate
        self.index = 0
        self.kind = tokens[0][0]
        self.depth = 0

    def _next(self) -> Token:
        token = self.tokens[self.index]
        self.index += 1
        self.kind = self.tokens[self.index][0]
        return token

    def _return_to(self, index: int) -> None:
        self.index, self.kind = index, self.tokens[index][0]

    def _peek(self) -> Token:
        return self.tokens[self.index + 1]

    def _accept(self, kind: str) -> bool:
        if self.kind != kind:
            return False
        self._next()
        return True

    def _expect(self, kind: str, opener: Token | None = None, wanted: str = "") -> Token:
        if self.kind != kind:
            raise self._expected(wanted or _TOKEN_NAMES.get(kind, repr(kind)), opener)
        return self._next()

    def _at_word(self, word: str) -> bool:
        return self.kind == "name" and self.tokens[self.index][1] == word

    def _skip_newlines(self) -> str:
        while self.kind == "newline":
            self._next()
        return self.kind

    def _descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise static_error(f"this is nested more than {MAX_DEPTH} deep", self._here())

    def _since(self, start: int) -> Span:
        return self.locate(start, self.tokens[self.index - 1][3])

    def _here(self) -> Span:
        return self.locate(*self.tokens[self.index][2:])

    def _expected(self, wanted: str, opener: Token | None = None, hint: str = "") -> TrueupError:
        if opener and self.kind == "eof":
            return static_error(f"this {opener[0]} is never closed", self.locate(*opener[2:]))
        if opener and opener[0] == "${":
            hint = "Write $${ for a literal ${, as a shell script needs."
        found = _TOKEN_NAMES.get(self.kind, repr(self.kind))
        return static_error(f"expected {wanted}, but found {found}", self._here(), hint)
