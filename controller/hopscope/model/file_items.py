"""What the traffic items that are read from files share."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, model_serializer

from hopscope.model.documents import Section, WrongAt, folder_of

RelativePath = Annotated[Path, AfterValidator(lambda path, info: folder_of(info) / path)]


class FromFiles(Section):
    path: RelativePath
    sha256: str | None = None
    """The hash of its files. A run stores it, so that its scenario is never run again on others."""

    def _files(self) -> list[Path]:
        return [self.path]

    def _digest(self) -> str:
        digest = hashlib.sha256()
        for path in self._files():
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        return digest.hexdigest()

    @model_serializer(mode="wrap")
    def _with_digest(self, plain: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        key = str(type(self).model_fields["path"].alias)
        return plain(self) | {key: str(self.path.absolute()), "sha256": self._digest()}

    def check_digest(self) -> None:
        if self.sha256 not in (None, self.sha256 and self._digest()):
            raise WrongAt(("sha256",), f"{self.path} has changed")
