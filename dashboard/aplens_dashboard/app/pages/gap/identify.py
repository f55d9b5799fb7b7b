"""Which evaluator printed this number?"""

import pandas as pd
import streamlit as st

import aplens
from aplens_dashboard.app import view
from aplens_dashboard.app.pages import widgets
from aplens_dashboard.app.pages.messages import progress_bar, show_heading
from aplens_dashboard.app.pages.tables import show_table
from aplens_dashboard.app.session import Session
from aplens_dashboard.markup import tag
from aplens_dashboard.panels.tables import Columns


def show(session: Session) -> None:
    below = (
        "Type it as it was printed. Every preset is tried at 0.50, 0.75 and 0.50:0.95, then with one "
        "common change."
    )
    show_heading("Which evaluator printed this number?", below)
    look = {"placeholder": "48.5, 0.485 or 48.5%", "width": 260}
    if typed := widgets.in_view(st.text_input, "number", view.text("number"), "The number", **look):
        with progress_bar():
            matches = aplens.identify(session.data, typed)
        st.html(tag("div.ap-headline", matches.verdict))
        table = pd.DataFrame(matches.rows(), columns=list(matches.HEADER)).rename(
            columns={"mAP": "mAP (0-100)"}
        )
        show_table("matches", table, Columns(), session.about(protocol=None, size=None))
