"""A change of dataset, and what becomes of the choices that were made about each."""

from contextlib import suppress

from aplens import InputError
from aplens.analysis.image_costs import image_labels
from aplens.protocols import preset_name
from aplens_dashboard.app import view
from aplens_dashboard.app.session import ALL_CLASSES, SAME_FILES, Session

_KEPT_WITH_DATA = (*view.ABOUT_DATA, "protocol", "from")


def switch_to(before: Session, data: str | None) -> None:
    """Show a sample, or the files as they now are, with the choices that were last made about them.

    Choices that the data does not offer leave the view, and return once it offers them again.
    """
    earlier, now = before.workspace.earlier_choices, view.whole()
    made = {name: now[name] for name in _KEPT_WITH_DATA if name in now}
    with view.trying({"data": data}):
        after = Session.open(before.workspace, before.pages)
    wanted = earlier.pop(after.data_key, {})
    changes: dict[str, str | None] = {"data": data}
    if before.data_key == after.data_key:
        wanted |= made
    else:
        earlier[before.data_key] = earlier.get(before.data_key, {}) | made
        changes |= dict.fromkeys(view.ABOUT_DATA if before.sample or after.sample else ())
    unmet: list[str] = []
    with suppress(InputError), view.trying(changes | wanted):
        unmet = _unmet_choices(after)
    earlier[after.data_key] = {name: wanted[name] for name in unmet if name in wanted}
    view.choose(changes | wanted | dict.fromkeys(unmet))


def _unmet_choices(session: Session) -> list[str]:
    """Those that this data does not offer."""
    shown = {
        "run": session.run_name,
        "against": session.against,
        "class": session.class_name,
        "geometry": session.data.geometry.key,
        "protocol": session.protocol,
        "from": session.gap_start,
        "other": session.other or SAME_FILES,
        "of": session.figure.class_name or ALL_CLASSES,
        "by": session.field,
        "slice": view.text("slice") if session.slice else None,
        "slice.value": view.text("slice.value") if session.slice else None,
    }
    classes = session.data.classes.labels
    shown |= {
        name: session.known(name, "class", classes, ALL_CLASSES) for name in ("image.class", "suspects.class")
    }
    shown["image"] = session.known("image", "image", image_labels(session.data), "")
    asked = {name: view.text(name) for name in shown}
    for name in ("protocol", "from"):
        with suppress(InputError):  # it may be a framework's name
            asked[name] = preset_name(asked[name])
    return [name for name, value in shown.items() if asked[name] not in ("", value)]
