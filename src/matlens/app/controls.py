"""The library's options as the page puts them: a label, a plain question and choices."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from nicegui import html, run, ui

from matlens.app.jobs import explained
from matlens.app.option_words import CONTROLS, Control, PageSpelling
from matlens.app.widgets import box, button, notice, text
from matlens.app.workspace import Values
from matlens.errors import MatlensError
from matlens.spelling import spelled_by

Result = TypeVar("Result")
Changed = Callable[[], Any]
_MOST_BUTTONS = 8


async def ask_library(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call it in a thread. Any failure is a `MatlensError`, in the page's words."""

    def call() -> Result:
        try:
            with spelled_by(PageSpelling()):
                return function(*arguments)
        except Exception as error:
            raise explained(error) from None

    return await run.io_bound(call)


def filled(values: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """The options among ``names`` that the user has set."""
    given = {name: values[name] for name in names if values.get(name) not in (None, "", [])}
    for name in given.keys() & CONTROLS:
        if CONTROLS[name].many and isinstance(given[name], str):
            given[name] = [part.strip() for part in given[name].split(";") if part.strip()]
    return given


@dataclass(frozen=True)
class Form:
    """Fields that keep their content in ``values``. Some offer ``columns`` or ``tables``."""

    values: Values
    changed: Changed = lambda: None
    columns: Sequence[str] = ()
    tables: Sequence[str] = ()

    def add(self, *names: str) -> None:
        """The usual field of each option."""
        for name in names:
            self.field(name, CONTROLS[name])

    def field(self, name: str, control: Control) -> ui.element:
        """A field of any description."""
        value = self.values.get(name)

        def store(event: Any) -> Any:
            new = event.value
            if control.kind == "switch":
                new = new or None
            elif control.kind == "whole" and new is not None:
                new = int(new)
            self.values[name] = new
            return self.changed()

        if control.kind == "switch":
            return ui.checkbox(control.label, value=bool(value), on_change=store).props("dense")
        offered = {"column": self.columns, "table": self.tables}.get(control.kind)
        choices = control.choices if offered is None else {item: item for item in offered}
        field: ui.element
        if choices is not None and control.many:
            value = [item for item in value or [] if item in choices]
            field = ui.select(dict(choices), value=value, multiple=True, on_change=store)
        elif choices is not None:
            choices = {"": control.blank, **choices} if control.blank else dict(choices)
            value = value if value in choices else next(iter(choices))
            field = ui.select(choices, value=value, on_change=store)
        elif control.kind in ("number", "whole"):
            field = ui.number(value=value, on_change=store)
        else:
            field = ui.input(value=value or "", on_change=store)
            field.props("spellcheck=false autocomplete=off")
        field.props("outlined dense stack-label options-dense hide-bottom-space")
        field.props["label"] = control.label
        field.props.set_optional("hint", control.hint or None)
        if choices is None:
            field.props["placeholder"] = control.blank
        elif control.many:
            field.props("use-chips")
        return field

    def trouble(self, error: MatlensError) -> None:
        """An error; or where the user's answer would mend it, a plain question."""
        asks = {name: choices for name, choices in error.asks.items() if name in CONTROLS}
        if not asks:
            notice(str(error), "error")
            return
        name, choices = next(iter(asks.items()))
        control = CONTROLS[name]
        labels = {choice: (control.choices or {}).get(choice, str(choice)) for choice in choices}

        def answer(choice: Any) -> Any:
            self.values[name] = choice
            self.values["asked"] = {**self.values.get("asked", {}), name: list(choices)}
            return self.changed()

        with box("notice question"):
            html.h2(control.question or f"{control.label}?")
            # Its first sentence is the cause, and the choices stand for the remedy.
            text(str(error).partition(". ")[0] + "." if choices else str(error), "muted")
            with box("line"):
                if 0 < len(labels) <= _MOST_BUTTONS:
                    for choice, label in labels.items():
                        button(label, lambda choice=choice: answer(choice))
                else:
                    field = ui.select(labels or dict(control.choices or {}), with_input=True)
                    field.on_value_change(lambda event: answer(event.value))
                    field.props("outlined dense options-dense").props["label"] = control.label

    def answered(self) -> list[str]:
        """A field for each question that was answered, to think again. Gives their options."""
        asked = self.values.get("asked", {})
        for name, choices in asked.items():
            self.field(name, CONTROLS[name].narrowed(choices))
        return list(asked)
