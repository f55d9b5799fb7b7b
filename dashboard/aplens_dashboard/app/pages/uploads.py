"""Choosing data in the page: uploads, which stay in memory, and samples."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from aplens import InputError, words
from aplens.loading import MemoryPath, Node, child, contents, list_folder
from aplens_dashboard.app.pages import common, details
from aplens_dashboard.app.session import Session
from aplens_dashboard.sources import MOST_RUNS, SAMPLES, Source

_TRUTH, _RESULTS = "ground truth", "results"
_TABLES = (".json", ".csv", ".tsv", ".xml", ".pkl")
_BOXES = {
    "Ground truth": (
        "COCO JSON, YOLO or text labels, VOC or CVAT XML, or CSV; with any data.yaml and pictures, or a zip."
    ),
    "Results": "One JSON or CSV file for each run, or the text files of one run.",
    "Or whole folders": "A folder that holds both sides, or one folder after another.",
}


def show(session: Session) -> None:
    generation = st.session_state.setdefault("upload generation", 0)
    files = _uploaded(session, generation)
    messages = st.container()
    details.show(session, generation, _reload)
    with messages:
        try:
            source = _source(session, files) if files else session.source
            if st.session_state.pop("reload", False) and source:
                session.kept.pop("refusal", None)
                with common.progress_bar():
                    session.open(replace(source, details=dict(session.details)))
        except InputError as error:
            session.kept["refusal"] = InputError(str(error))  # without the traceback, which holds the files
        if "refusal" in session.kept and (files or session.details):
            common.show_error(session.kept["refusal"])
    _samples(session)


def _reload() -> None:
    st.session_state["reload"] = True


def _uploaded(session: Session, generation: int) -> dict[str, bytes]:
    def on_new_truth() -> None:
        if session.details == session.source.details:  # they were about the data that is being replaced
            session.details = {}
        _reload()

    kinds: list[Any] = [True, True, "directory"]
    truth, results, folders = (
        column.file_uploader(
            label, accept_multiple_files=kind, key=f"{label} {generation}", help=hint, on_change=callback
        )
        for column, (label, hint), kind, callback in zip(
            st.columns(3), _BOXES.items(), kinds, (on_new_truth, _reload, on_new_truth), strict=True
        )
    )
    boxes: dict[str, Any] = {f"{_TRUTH}/": truth, f"{_RESULTS}/": results, "folders/": folders}
    _release_all_but({file.file_id for files in boxes.values() for file in files})
    return {prefix + file.name: file.getvalue() for prefix, files in boxes.items() for file in files}


def _release_all_but(current: set[str]) -> None:
    """Streamlit keeps an upload until its tab closes, even once its box is gone."""
    context: Any = get_script_run_ctx()
    for file_id in st.session_state.get("upload ids", set()) - current:
        context.uploaded_file_mgr.remove_file(context.session_id, file_id)
    st.session_state["upload ids"] = current


def _samples(session: Session) -> None:
    shown = session.source.title if session.source.title in SAMPLES else None

    def open_sample(title: str | None) -> None:
        st.session_state["upload generation"] += 1  # new upload boxes, which are empty
        session.details = {}
        session.open(SAMPLES[title or session.source.title])  # a click on the chosen one gives None

    hint = "The scenes and their detectors are simulated."
    common.bound(st.pills, "sample", shown, open_sample, "Or a sample", list(SAMPLES), help=hint)


def _source(session: Session, files: Mapping[str, bytes]) -> Source | None:
    root, loaded = MemoryPath.tree(files), session.source
    first, second, folders = (child(root, name) for name in (_TRUTH, _RESULTS, "folders"))
    held = [contents(place) for place in (folders, first) if place]
    truths = _stated(first, results=False) if first else [path for each in held for path in each.truths]
    runs = (
        _stated(second, results=True)
        if second
        else [p for each in held for p in each.runs if p not in truths]
    )
    if "objects" in session.details and (runs or truths):
        return Source(f"Uploaded {(runs or truths)[0].name}", (runs or truths)[0], ())
    if (
        runs and not truths and loaded.title not in SAMPLES and loaded.results
    ):  # more runs for the loaded truth
        return replace(loaded, results=_chosen_runs([*runs, *loaded.results]))
    if not (truths and runs):
        missing = "the results" if truths else "the ground truth" if runs else "a ground truth and results"
        common.show_notice(
            f"Now add {missing}. A ranked list needs only its number of objects, under “Details”."
        )
        return None
    # Given the whole upload, `load` follows a dataset's YAML, or takes the split that the results name.
    truth = (first or folders or truths[0]) if len(truths) > 1 or truths[0].is_dir() else truths[0]
    if len(truths) > 1:
        by_name = {"automatic": truth} | {str(node): node for node in truths}
        truth = by_name[st.selectbox("Which is the ground truth?", by_name, on_change=_reload)]
    options = {"masks": True} if session.shows_masks and str(truth) == str(loaded.truth) else {}
    return Source(
        f"Uploaded {_title(truth) if truth in (first, folders) else truth.name}",
        truth,
        _chosen_runs(runs),
        options,
    )


def _title(upload: Node) -> str:
    listing = list_folder(upload)
    return words.some((entry.name for entry in (*listing.folders, *listing.files)), 2)


def _chosen_runs(runs: Sequence[Node]) -> list[Node]:
    by_name: dict[str, Node] = {}
    for node in runs:
        by_name.setdefault(str(node), node)
    names = list(by_name)
    if len(names) > 1:
        names = st.multiselect("Which results?", names, names[:MOST_RUNS], on_change=_reload) or names[:1]
    return [by_name[name] for name in names]


def _stated(folder: Node, results: bool) -> list[Node]:
    """What was uploaded as one side. A file that does not fit is kept, for its reader to explain."""
    truths, runs = contents(folder)
    fitting = (runs or truths) if results else (truths or runs)
    tables = [file for file in list_folder(folder).files if file.suffix.lower() in _TABLES]
    if results and tables and folder not in fitting:
        return tables
    return fitting or tables[:1] or [folder]
