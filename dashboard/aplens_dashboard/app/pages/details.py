"""The options of `aplens.load`, as the Data page asks for them. Nothing typed here is taken for a path."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from aplens.loading import CHOICES, MemoryPath, one_size
from aplens_dashboard.app.pages import common
from aplens_dashboard.app.pages.common import OPTION_LABELS
from aplens_dashboard.app.session import Session

_FILES = {
    "sizes": "A CSV of file_name,width,height.",
    "names": "data.yaml, or one name a line.",
    "result_names": "Where the results use another list.",
    "image_list": "One image name a line.",
}


def show(session: Session, generation: int, on_change: Callable[[], None]) -> None:
    """Edits `session.details`. A new `generation` empties the upload boxes."""

    def store(option: str, value: Any) -> None:
        session.details.pop(option, None)
        if value not in (None, ""):
            session.details[option] = value
        on_change()

    def field(widget: Callable[..., Any], option: str, **kwargs: Any) -> None:
        value = session.details.get(option)
        common.bound(
            widget, f"detail {option}", value, partial(store, option), OPTION_LABELS[option], **kwargs
        )

    def store_size(text: str) -> None:
        session.kept["typed size"] = text
        store("sizes", text if one_size(text) else None)

    def store_file(option: str, key: str) -> None:
        file = st.session_state[key]
        store(option, file and MemoryPath.file(file.name, file.getvalue()))

    with st.expander("Details: image sizes, class names, box layout"):
        with st.container(horizontal=True):
            size = session.details.get("sizes")
            typed = size if isinstance(size, str) else session.kept.get("typed size", "") * (size is None)
            look = {"placeholder": "640x480", "help": "If all images have one size."}
            common.bound(st.text_input, "detail size", typed, store_size, OPTION_LABELS["sizes"], **look)
            field(
                st.text_input,
                "split",
                placeholder="automatic",
                help="Of a dataset with several, such as test.",
            )
            for option, choices in CHOICES.items():
                field(st.selectbox, option, options=choices, index=None, placeholder="automatic")
            field(st.number_input, "class_offset", value=None, step=1, placeholder="automatic")
            field(st.number_input, "objects", value=None, min_value=1, placeholder="for a ranked list")
        if typed and not one_size(typed):
            common.show_notice("Write the size as width x height, such as 640x480.", "error")
        for column, (option, hint) in zip(st.columns(len(_FILES)), _FILES.items(), strict=True):
            key = f"{option} file {generation}"
            column.file_uploader(
                OPTION_LABELS[option], key=key, help=hint, on_change=store_file, args=(option, key)
            )
