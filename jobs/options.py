"""Turns groups of settings into command-line options."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Annotated, Any, get_type_hints

import typer

from pipeline.settings import Settings, SettingsGroups, option_name

Inputs = Annotated[list[str], typer.Argument(metavar="INPUT...", help="Files, folders or globs, in any format.")]


class Chosen(frozenset[str]):
    """A command's parameter of this type gets the names of the options that the user gave, even at their defaults."""


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each parameter whose type is a `Settings` class, or several, by one option for each of their fields."""
    groups: dict[str, type[Settings | SettingsGroups]] = {}
    parameters = [inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)]
    wants_chosen = []
    for name, parameter in inspect.signature(command).parameters.items():
        if inspect.isclass(parameter.annotation) and issubclass(parameter.annotation, Settings | SettingsGroups):
            groups[name] = parameter.annotation
        elif parameter.annotation is Chosen:
            wants_chosen.append(name)
        else:
            parameters.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))
    parameters += [option for each in groups.values() for group in each.groups() for option in _options(group)]

    @functools.wraps(command)
    def expanded(context: typer.Context, **values: Any) -> None:
        sources = {name: context.get_parameter_source(name) for name in values}
        chosen = Chosen(name for name, source in sources.items() if source and source.name != "DEFAULT")
        built = {name: group.taken_from(values) for name, group in groups.items()}
        command(**values, **built, **dict.fromkeys(wants_chosen, chosen))

    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return expanded


def _options(group: type[Settings]) -> list[inspect.Parameter]:
    types, options = get_type_hints(group), []
    for declared in fields(group):
        flag, choices = option_name(declared.name), declared.metadata["choices"]
        option = typer.Option(
            f"{flag}/--no-{flag[2:]}" if types[declared.name] is bool else flag,
            help=declared.metadata["meaning"],
            metavar="|".join(choices) or ("PATH" if "Path" in str(types[declared.name]) else None),
            rich_help_panel=f"{group.__name__.removesuffix('Settings')} settings",
        )
        annotation = Annotated[types[declared.name], option]  # type: ignore[valid-type,name-defined]
        options.append(
            inspect.Parameter(
                declared.name, inspect.Parameter.KEYWORD_ONLY, default=declared.default, annotation=annotation
            )
        )
    return options
