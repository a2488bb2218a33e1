"""Reads the user's settings file for the built-in alerts: TOML, with a table for each alert that it changes."""

import tomllib
from collections.abc import Collection
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from pipeline.alerts.catalogue import ALERTS, OFF, AlertSettings
from pipeline.errors import UserError


def with_file(settings: AlertSettings, path: Path, chosen: Collection[str]) -> AlertSettings:
    """The options that the user has `chosen` outrank the file."""
    try:
        values, severities = _values_in(tomllib.loads(path.expanduser().read_text("utf-8-sig")))
        severities |= settings.chosen_severities
        values = {name: value for name, value in values.items() if name not in chosen}
        return replace(settings, **values, alert_severities=",".join(map("=".join, severities.items())))
    except (OSError, ValueError, UserError) as error:
        raise UserError(f"{path}: {error}") from error


def _values_in(tables: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    own_settings = {alert.name: [each.name for each in fields(alert.settings_type)] for alert in ALERTS}
    values: dict[str, Any] = {}
    severities: dict[str, str] = {}
    for name, table in tables.items():
        if name.lower() not in own_settings or not isinstance(table, dict):
            raise UserError(f"{name!r:.60} is no [table] of a built-in alert. They are {', '.join(own_settings)}.")
        alert, table = name.lower(), {key.lower().replace("-", "_"): value for key, value in table.items()}
        known = ["severity", "enabled", *own_settings[alert]]
        if unknown := table.keys() - known:
            raise UserError(f"[{name}] has no setting {min(unknown)!r:.60}. It takes {', '.join(known)}.")
        if not isinstance(is_enabled := table.pop("enabled", True), bool):
            raise UserError(f"enabled in [{name}] must be true or false, without quotes.")
        severity = table.pop("severity", None)
        if severity is not None or not is_enabled:
            severities[alert] = str(severity) if is_enabled else OFF
        values |= table
    return values, severities
