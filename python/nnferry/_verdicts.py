"""Turns what a report could not verify into a warning or an error."""

from __future__ import annotations

from ._arguments import warn
from .errors import NotVerifiedError, NotVerifiedWarning, Problem
from .reports import Report


def _gaps(report: Report) -> list[Problem]:
    return [finding.problem for finding in report.findings if finding.kind == "not_verified"]


def _not_verified(report: Report) -> str:
    return "\n".join(f"not verified: {line}" for line in report.not_verified)


def warn_of_gaps(report: Report) -> None:
    # No warning for a model that was not run because nothing in it changed.
    if any(gap.code != "unchanged" for gap in _gaps(report)):
        warn(NotVerifiedWarning(_not_verified(report)))


def require_passed(report: Report) -> None:
    if not report:
        raise NotVerifiedError(*_gaps(report), message=_not_verified(report))
