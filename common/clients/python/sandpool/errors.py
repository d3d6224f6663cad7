"""What a call can raise. A program that fails is a result, not one of these."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .results import Result


class SandpoolError(Exception):
    """The base of all errors. `result` is the pool's answer, if it gave one."""

    def __init__(self, code: str, message: str, result: Result | None = None) -> None:
        super().__init__(code, message, result)
        self.code = code
        self.message = message
        self.result = result

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class Rejected(SandpoolError):
    """The job was refused, and changed nothing."""


class InternalError(SandpoolError):
    """The pool failed on every attempt, and changed nothing."""


class Unavailable(SandpoolError):
    """No result could be had. The outcome is unknown, so repeat the job only under `job_id`."""

    job_id: str | None = None

    @property
    def reason(self) -> str:
        """The same as `code`, under the name that it has in every client."""
        return self.code


def no_result(job_id: str, reason: str, cause: str) -> Unavailable:
    error = Unavailable(reason, f"{cause}; the outcome of job {job_id} is unknown")
    error.job_id = job_id
    return error
