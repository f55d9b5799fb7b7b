"""The visitor's own files: the drop zone, and what each file is taken for."""

from collections.abc import Callable
from dataclasses import replace

import streamlit as st
from markupsafe import Markup

from aplens import Dataset, InputError, check, words
from aplens_dashboard.app.pages import widgets
from aplens_dashboard.app.pages.data import options
from aplens_dashboard.app.pages.messages import progress_bar, show_error, show_notice
from aplens_dashboard.app.session import UPLOADS, Session
from aplens_dashboard.app.switching import switch_to
from aplens_dashboard.app.upload import drop_zone
from aplens_dashboard.figures import style
from aplens_dashboard.markup import tag
from aplens_dashboard.names import distinct_names
from aplens_dashboard.panels import snippets
from aplens_dashboard.panels.option_names import OPTION_LABELS, in_page_words
from aplens_dashboard.workspace.files import SIDES, Entry, FileList, Role
from aplens_dashboard.workspace.workspace import changes_truth

_AUTOMATIC = "Automatic"


def show(session: Session) -> None:
    workspace, files = session.workspace, session.workspace.files
    own = replace(session, sample=None, notices={})
    drop_zone(workspace, lambda: _follow_list(session))
    with st.container(key="files", gap="xsmall"):
        with progress_bar():
            problems = {name: problem for name in workspace.runs if (problem := own.problem_with(name))}
        for entry in sorted(files.entries, key=lambda entry: bool(entry.superseded)):
            if not _is_found_by_itself(own, entry, problems):
                _row(session, entry, _status(own, entry, problems))
        missing = _what_is_missing(files)
        _list_buttons(session)
    options.show(
        workspace,
        [option for error in filter(None, [missing, *problems.values()]) for option in error.options],
    )


def _edit(session: Session, edit: Callable[[FileList], FileList]) -> None:
    _act(session, lambda: session.workspace.change(edit))


def _act(session: Session, change_list: Callable[[], None]) -> None:
    change_list()
    _follow_list(session)


def _follow_list(before: Session) -> None:
    files = before.workspace.files
    if before.sample and not files.has_data:
        return
    with st.bottom, progress_bar():  # in a callback, anything in the page itself would push the menu down
        switch_to(before, UPLOADS if files.has_uploads and files.has_data else None)


def _is_found_by_itself(own: Session, entry: Entry, problems: dict[str, InputError]) -> bool:
    """Loading takes some files that lie beside the annotations. The ground truth's row names those."""
    loaded = (own.data_of(name) for name in own.workspace.runs if name not in problems)
    helpers = (helper for data in loaded for helper in data.origin.account.helpers)
    return (
        entry.role is Role.UNUSED
        and "/" in entry.label
        and any(h.startswith(f"{entry.label},") for h in helpers)
    )


def _status(own: Session, entry: Entry, problems: dict[str, InputError]) -> Markup:
    if entry.role is Role.UNUSED:
        typed = snippets.facts({OPTION_LABELS[name]: value for name, value in entry.options.items()})
        return snippets.muted(
            entry.remark.removeprefix(f"{entry.label}: "), typed and f" Its details wait with it ({typed})."
        )
    if entry.role in (Role.SECOND_TRUTH, Role.SECOND_RESULTS):
        return _second_status(own, entry, problems)
    first_runs = own.source.runs if own.workspace.runs else {}
    problems = {name: problem for name, problem in problems.items() if name in first_runs}
    loaded = [name for name in first_runs if name not in problems]
    if problems and not loaded and len(shared := set(map(in_page_words, problems.values()))) == 1:
        # What stops every run alike is said once, beside the file that it starts with.
        cause = shared.pop()
        in_use = own.workspace.files.having(*SIDES)
        named = [other for other in in_use if cause.startswith(f"{other.label}:")] or in_use[:1]
        return snippets.notice(cause, "error") if entry.number == named[0].number else Markup()
    if entry.role is Role.RESULTS and (problem := problems.get(entry.run_name)):
        return snippets.notice(in_page_words(problem), "error")
    if entry.role is Role.TRUTH and loaded:
        data = own.data_of(own.run_name if own.run_name in loaded else loaded[0])
        return _truth_status(data)
    if entry.role is Role.RESULTS and entry.run_name in loaded:
        data = own.data_of(entry.run_name)
        return snippets.muted(
            f"The run “{entry.run_name}”: {words.count(len(data.detections), 'detection')}.",
            *_mistakes(data, in_truth=False),
        )
    return Markup()


def _truth_status(data: Dataset, *more: str) -> Markup:
    counts = words.count(data.images.known.sum(), "image"), words.count(len(data.objects), "object")
    return snippets.muted(
        "; ".join([", ".join(counts), *data.origin.account.helpers, *more]), *_mistakes(data, in_truth=True)
    )


def _mistakes(data: Dataset, in_truth: bool) -> list[Markup]:
    return [
        snippets.tinted(f" {finding.title}.", style.RED)
        for finding in check(data)
        if finding.severity == "error"
        and in_truth == bool(finding.repair and changes_truth(finding.repair, data))
    ]


def _second_status(own: Session, entry: Entry, problems: dict[str, InputError]) -> Markup:
    if not own.workspace.files.having(Role.SECOND_TRUTH):
        return snippets.notice("Now take a file for the second ground truth.")
    runs = own.source.second_runs if own.workspace.runs else {}
    for name, run in runs.items():
        if entry.role is Role.SECOND_TRUTH or run.results is entry.node:
            if problem := problems.get(name):
                return snippets.notice(in_page_words(problem), "error")
            if entry.role is Role.SECOND_TRUTH:
                return _truth_status(own.data_of(name), "only “Why do they differ?” uses it")
            return snippets.muted(
                f"The run “{name}”: {words.count(len(own.data_of(name).detections), 'detection')}."
            )
    return Markup()


def _row(session: Session, entry: Entry, status: Markup) -> None:
    def change_role(role: str) -> None:
        _edit(session, lambda files: files.with_role(entry, Role(role)))

    def change_part(name: str) -> None:
        _edit(session, lambda files: files.with_changed([replace(entry, part=parts.get(name))]))

    hidden = {"label_visibility": "collapsed"}
    with st.container(horizontal=True, vertical_alignment="center", key=f"file-{entry.number}"):
        kind = "div.ap-file.unused" if entry.role is Role.UNUSED else "div.ap-file"
        st.html(tag(kind, tag("b", entry.label), status))
        if parts := {str(part): part for part in entry.parts if entry.role is Role.TRUTH}:
            short = {_AUTOMATIC: "Which labels? Automatic"} | dict(
                zip(parts, distinct_names(parts, 36), strict=True)
            )
            part = str(entry.part) if entry.part else _AUTOMATIC
            widgets.bound(
                st.selectbox,
                f"part {entry.number}",
                part,
                change_part,
                "Which labels",
                list(short),
                format_func=short.get,
                width=310,
                **hidden,
            )
        roles = [role.value for role in entry.roles]
        widgets.bound(
            st.selectbox,
            f"role {entry.number}",
            entry.role.value,
            change_role,
            "Taken for",
            roles,
            width=200,
            **hidden,
        )
        st.button(
            "Remove",
            f"remove {entry.number}",
            type="tertiary",
            on_click=_act,
            args=(session, lambda: session.workspace.remove(entry)),
        )


def _what_is_missing(files: FileList) -> InputError | None:
    try:
        _ = files.has_data and files.source  # kept once made, so the page does not build it again
    except InputError as error:
        if files.having(Role.TRUTH) and files.having(Role.RESULTS):
            show_error(error)
        else:
            show_notice(in_page_words(error))
        return error
    return None


def _list_buttons(session: Session) -> None:
    files, start = session.workspace.files, session.workspace.start
    with st.container(horizontal=True, vertical_alignment="center"):
        if files.entries or files.options:
            with st.popover("Clear all", width=120):
                st.write("This forgets the list, its details and its repairs. The files on disk stay.")
                st.button("Yes, clear", type="primary", on_click=_edit, args=(session, lambda _: FileList()))
        if removal := session.workspace.removal:
            st.html(snippets.muted(f"Removed {removal.label}."), width="content")
            st.button(
                "Undo", on_click=_act, args=(session, session.workspace.undo_removal), icon=":material/undo:"
            )
        if start.entries and not {entry.number for entry in files.entries} >= {
            e.number for e in start.entries
        }:
            st.button("Back to the command line's files", on_click=_edit, args=(session, lambda _: start))
