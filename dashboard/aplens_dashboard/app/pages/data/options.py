"""The typed options of `aplens.load`, for the visitor's own files. Nothing typed here is taken for a path."""

from collections.abc import Callable, Collection
from typing import Any

import streamlit as st

from aplens.loading import CHOICES
from aplens_dashboard.app.pages import widgets
from aplens_dashboard.panels.option_names import OPTION_LABELS
from aplens_dashboard.workspace.workspace import Workspace


def show(workspace: Workspace, asked_for: Collection[str]) -> None:
    """It is open while an option is set, or an error asks for one."""
    options = workspace.files.options

    def field(widget: Callable[..., Any], option: str, unset: str | None = None, **look: Any) -> None:
        def store(value: Any) -> None:
            workspace.change(lambda files: files.with_option(option, value))

        look = {"placeholder": "automatic", "width": 190} | look
        widgets.bound(
            widget, f"option {option}", options.get(option, unset), store, OPTION_LABELS[option], **look
        )

    with (
        st.expander("Details: how to read your files", expanded=bool(options or asked_for)),
        st.container(horizontal=True),
    ):
        field(
            st.text_input,
            "sizes",
            "",
            placeholder="640x480",
            help="If all images have one size. Else add a CSV of file_name,width,height.",
        )
        field(st.text_input, "split", "", help="Of a dataset with several, such as test.")
        field(
            st.text_input, "sigmas", "", help="For OKS: one for each keypoint, as 0.05, 0.08, or one for all."
        )
        for option, choices in CHOICES.items():
            field(st.selectbox, option, options=choices, index=None)
        field(
            st.number_input,
            "class_offset",
            value=None,
            step=1,
            help="Is subtracted from the results' class numbers.",
        )
        field(st.number_input, "objects", value=None, min_value=1, placeholder="for a ranked list")
