"""Rendering. All values are escaped, and the policy allows no inline script or style and no other origin."""

import re
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from starlette.responses import HTMLResponse

from gitops.cluster.verdict import STATES
from gitops.model.diagnostics import count

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


_MOMENT = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)")
# Another machine's clock may be this far ahead of ours.
_SKEW_SECONDS = 5


def _seconds_since(moment: str) -> float | None:
    try:
        return (datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds()
    except (ValueError, TypeError):
        return None


def _age(moment: str) -> str:
    if (seconds := _seconds_since(moment)) is None:
        return moment
    units = ((86_400, "day"), (3600, "hour"), (60, "minute"))
    span = next(
        (count(int(abs(seconds) // size), unit) for size, unit in units if abs(seconds) >= size), None
    )
    if seconds < -_SKEW_SECONDS:
        return f"in {span or 'under a minute'}"
    return f"{span} ago" if span else "just now"


def _when(moment: str) -> Markup:
    return Markup('<time datetime="{0}" title="{0}">{1}</time>').format(moment, _age(moment))


def _with_ages(text: str) -> Markup:
    """A message, with each time in it made relative."""
    return Markup().join(_when(part) if index % 2 else part for index, part in enumerate(_MOMENT.split(text)))


def _agent_line(label: str) -> str:
    escaped = label.replace("\\", "\\\\").replace("'", "\\'")
    return f"agent {{ label '{escaped}' }}"


def _teams_url(**query: object) -> str:
    return f"/teams?{urlencode({key: value for key, value in query.items() if value})}".removesuffix("?")


_templates = Environment(
    loader=PackageLoader("gitops.dashboard"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"age": _age, "agent_line": _agent_line, "count": count}
_templates.filters |= {"when": _when, "with_ages": _with_ages}
_templates.tests["past"] = lambda moment: (_seconds_since(moment) or 0) >= -_SKEW_SECONDS
_templates.globals |= {"STATES": STATES, "teams_url": _teams_url}


def page(name: str, status: int = 200, **values: Any) -> HTMLResponse:
    html = _templates.get_template(f"{name}.html").render(
        {"user": None, "stale": [], "section": name} | values
    )
    return HTMLResponse(html, status, HEADERS)
