"""Rendering. All values are escaped, and the policy allows no inline script or style and no other origin."""

from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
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


def _age(moment: str) -> str:
    try:
        seconds = (datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds()
    except (ValueError, TypeError):
        return moment
    units = ((86_400, "day"), (3600, "hour"), (60, "minute"))
    return next(
        (f"{count(int(seconds // size), unit)} ago" for size, unit in units if seconds >= size), "just now"
    )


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
_templates.globals |= {"STATES": STATES, "teams_url": _teams_url}


def page(name: str, status: int = 200, **values: Any) -> HTMLResponse:
    html = _templates.get_template(f"{name}.html").render(
        {"user": None, "stale": [], "section": name} | values
    )
    return HTMLResponse(html, status, HEADERS)
