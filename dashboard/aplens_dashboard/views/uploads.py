"""Choosing data in the page. Uploads stay in memory, and nothing typed here is ever taken for a path."""

from collections.abc import Sequence
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from aplens import InputError
from aplens.files import MemoryPath, Node, child, children
from aplens.formats import find
from aplens.formats.lists import one_size
from aplens.formats.load import CHOICES
from aplens_dashboard.session import Session
from aplens_dashboard.sources import MOST_RUNS, SAMPLES, Source
from aplens_dashboard.views import common
from aplens_dashboard.views.common import OPTION_LABELS

_TRUTH, _RESULTS = "ground truth", "results"
_TABLES = (".json", ".csv", ".tsv", ".xml", ".pkl")


def show(session: Session) -> None:
    # A new generation of widgets is an empty one: choosing a sample lets go of the uploads.
    generation = st.session_state.setdefault("upload generation", 0)
    changed: dict[str, Any] = {"on_change": lambda: st.session_state.update({"uploads changed": True})}

    def uploader(label: str, hint: str, kind: Any = True) -> Any:
        return st.file_uploader(
            label, accept_multiple_files=kind, key=f"{label} {generation}", help=hint, **changed
        )

    first, second, third = st.columns(3)
    with first:
        truth = uploader(
            "Ground truth",
            "COCO JSON, YOLO or text labels, VOC or CVAT XML, or CSV. Add data.yaml, sizes.csv and "
            "pictures here too.",
        )
    with second:
        results = uploader("Results", "One JSON or CSV file for each run, or the text files of one run.")
    with third:
        folders = uploader(
            "Or whole folders", "A folder that holds both sides, or one folder after another.", "directory"
        )
    labelled = {
        f"{side}/{file.name}": file
        for side, files in ((_TRUTH, truth), (_RESULTS, results))
        for file in files
    }
    labelled |= {file.name: file for file in folders}

    messages = st.container()
    options = _options(generation, changed)
    try:
        with messages:
            source = (
                _source(labelled, options, changed) if labelled else session.source.with_options(**options)
            )
            if st.session_state.pop("uploads changed", False) and source and (labelled or options):
                st.session_state.pop("upload error", None)
                with common.progress_bar():
                    session.open(source)
    except InputError as error:
        st.session_state["upload error"] = error
    if not (labelled or options):
        st.session_state.pop("upload error", None)
    if failure := st.session_state.get("upload error"):
        with messages:
            common.show_error(failure)

    def open_sample(title: str | None) -> None:
        if title:
            st.session_state["upload generation"] += 1
            session.open(SAMPLES[title])

    title = next(
        (
            title
            for title, sample in SAMPLES.items()
            if sample.results == session.source.results and sample.truth == session.source.truth
        ),
        None,
    )
    common.bound(
        st.pills,
        "sample",
        title,
        open_sample,
        "Or a sample",
        list(SAMPLES),
        help="The scenes and their detectors are simulated.",
    )


def _source(
    files: dict[str, UploadedFile], options: dict[str, Any], changed: dict[str, Any]
) -> Source | None:
    root = MemoryPath.tree({label: file.getvalue() for label, file in files.items()})
    sides = {name: _stated(folder, name) for name in (_TRUTH, _RESULTS) if (folder := child(root, name))}
    found = [
        item
        for folder in children(root)
        if folder.is_dir() and folder.name not in sides
        for item in find.survey(folder)
    ]
    truths = sides.get(_TRUTH) or [item.path for item in found if not item.results]
    runs = sides.get(_RESULTS) or [item.path for item in found if item.results]
    if not runs and _TRUTH in sides:  # both sides were dropped in the first box
        runs = [
            item.path
            for item in find.survey(child(root, _TRUTH) or root)
            if item.results and item.path not in truths
        ]
    if "objects" in options and (lists := runs or truths):
        return Source(lists[0].name, lists[0], (), options)
    if not (truths and runs):
        missing = "the results" if truths else "the ground truth" if runs else "a ground truth and results"
        common.show_notice(
            f"Now add {missing}. A ranked list needs only its “{OPTION_LABELS['objects']}”, under “Details”."
        )
        return None
    if len(truths) > 1:
        truths = [_named(truths)[st.selectbox("Which is the ground truth?", list(_named(truths)), **changed)]]
    if len(runs) > 1:
        names = list(_named(runs))
        runs = [
            _named(runs)[name]
            for name in st.multiselect("Which results?", names, names[:MOST_RUNS], **changed)
        ]
    return Source(f"uploaded {truths[0].name}", truths[0], runs, options) if runs else None


def _named(nodes: Sequence[Node]) -> dict[str, Node]:
    return {str(node): node for node in nodes}


def _stated(folder: Node, side: str) -> list[Node]:
    """What was uploaded as one side. A file that does not fit is kept, for its reader to explain."""
    found = find.survey(folder)
    fitting = [item.path for item in found if item.results == (side == _RESULTS)] or [
        item.path for item in found
    ]
    tables = [file for file in children(folder) if file.suffix.lower() in _TABLES]
    if side == _RESULTS and tables and folder not in fitting:
        return tables
    return fitting or tables[:1] or [folder]


def _options(generation: int, changed: dict[str, Any]) -> dict[str, Any]:
    """The options of `aplens.load` that the visitor has set."""
    options: dict[str, Any] = {}

    def named(option: str) -> dict[str, Any]:
        return {"label": OPTION_LABELS[option], "key": f"{option} {generation}", **changed}

    with st.expander("Details: image sizes, class names, box layout"):
        with st.container(horizontal=True):
            size = st.text_input(**named("sizes"), placeholder="640x480", help="If all images have one size.")
            for option, choices in CHOICES.items():
                options[option] = st.selectbox(
                    **named(option), options=choices, index=None, placeholder="automatic"
                )
            options["class_offset"] = st.number_input(
                **named("class_offset"), value=None, step=1, placeholder="automatic"
            )
            options["objects"] = st.number_input(
                **named("objects"), min_value=1, value=None, placeholder="for a ranked list"
            )
        lists = {"sizes": "A CSV of file_name,width,height.", "names": "data.yaml, or one name a line."}
        lists |= {
            "result_names": "Where the results use another list.",
            "image_list": "One image name a line.",
        }
        for column, (option, hint) in zip(st.columns(len(lists)), lists.items(), strict=True):
            if file := column.file_uploader(
                OPTION_LABELS[option],
                key=f"{option} file {generation}",
                help=hint,
                on_change=changed["on_change"],
            ):
                options[option] = MemoryPath.file(file.name, file.getvalue())
        if size and one_size(size):
            options["sizes"] = size
        elif size:
            common.show_notice("Write the size as width x height, such as 640x480.", "error")
    return {option: value for option, value in options.items() if value is not None}
