"""What nnferry raises and warns of."""

from __future__ import annotations

import errno
import os
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Problem:
    """One finding: where it is, what was found, and what would work. What does not apply is empty."""

    what: str
    remedy: str = ""
    where: str = ""
    """A file, an input, or a node with its operator and version."""
    node: str = ""
    op: str = ""
    code: str = ""
    """What it is about, such as "cannot-move"."""
    options: tuple[tuple[str, str | None], ...] = ()
    """The keywords that the remedy names, each with its value as text, or None if the user must choose."""

    def __str__(self) -> str:
        finding = f"{self.what}; {self.remedy}" if self.remedy else self.what
        return f"{self.where}: {finding}" if self.where else finding


class Error(RuntimeError):
    """The base of nnferry's exceptions. `problems` has every node that is in the way."""

    _message = ""

    def __init__(self, *problems: Problem | str, message: str = "") -> None:
        self._message = message
        self.problems = tuple(Problem(each) if isinstance(each, str) else each for each in problems)
        self.args = (str(self),)

    def __str__(self) -> str:
        return self._message or "\n".join(map(str, self.problems))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.problems, self.__dict__

    @property
    def node(self) -> str:
        """The name of the first node at fault, or ""."""
        return next((problem.node for problem in self.problems if problem.op), "")

    @property
    def op(self) -> str:
        """The operator of that node, or ""."""
        return next((problem.op for problem in self.problems if problem.op), "")

    @property
    def remedy(self) -> str:
        """The first advice on what would work, or ""."""
        return next((problem.remedy for problem in self.problems if problem.remedy), "")


class CheckFailedError(Error):
    """A result is invalid or computes something else than its original. The command exits with 1."""


class BadInputError(Error, ValueError):
    """Bad usage, or a broken model or input. The command exits with 2."""


class UnsupportedError(Error):
    """The model is valid, but nnferry or the target cannot express it. The command exits with 3."""


class NotVerifiedError(Error):
    """With `strict=True`: a result was made and written, but not verified. The command exits with 4."""


class MissingFileError(FileNotFoundError, BadInputError):
    """A file that the call names does not exist."""

    def __init__(self, filename: str) -> None:
        BadInputError.__init__(self, f"there is no file {filename!r}")
        self.errno, self.strerror, self.filename = errno.ENOENT, os.strerror(errno.ENOENT), filename

    def __str__(self) -> str:
        return BadInputError.__str__(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.filename,), self.__dict__


class NotVerifiedWarning(UserWarning):
    """A result was made, but some or all of it could not be verified."""


class SlowerWarning(UserWarning):
    """A quantized model runs slower than its original."""


class ArgumentWarning(UserWarning):
    """An argument of a drop-in replacement, such as `nnferry.onnxsim.simplify`, was not fully honoured."""
