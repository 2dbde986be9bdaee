"""The bases of every value, and of every JSON document that is stored and read back."""

import hashlib
import json
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from nightbench.model.errors import Damaged, NewerFormat

FORMAT = 3
"""The newest format. A kind of document keeps its number until its meaning changes."""


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    def but(self, **changes: object) -> Self:
        """A copy with some fields replaced."""
        return self.model_copy(update=changes)


class Document(Value):
    format: int = 1

    def encode(self) -> bytes:
        return self.model_dump_json().encode() + b"\n"

    @classmethod
    def decode(cls, content: bytes, name: str) -> Self:
        try:
            fields = json.loads(content)
        except ValueError as error:
            raise Damaged(f"{name} is damaged: it is not JSON ({error})") from error
        if not isinstance(fields, dict) or not isinstance(fields.get("format"), int):
            raise Damaged(f"{name} is damaged: it states no format")
        if fields["format"] > FORMAT:
            raise NewerFormat(
                f"{name} has format {fields['format']}, and this nightbench reads up to {FORMAT}: upgrade nightbench"
            )
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            raise Damaged(f"{name} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}") from error


def digest(*parts: object, length: int = 12) -> str:
    """A short, stable name for JSON-like values. Stored ids are made of it, so it must never change."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:length]
