"""The `aplens` command. Heavy imports wait until a command runs, so that --help is instant."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _reading(text: str, metavar: str | None = None) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Reading the files", show_default=False)


def _switch(name: str, text: str) -> Any:
    return Option(name, help=text, rich_help_panel="Reading the files", show_default=False)


def _load_options(
    masks: Annotated[bool, _switch("--masks", "Evaluate masks, not boxes.")] = False,
    keypoints: Annotated[bool, _switch("--keypoints", "Evaluate keypoints, by OKS.")] = False,
    sigmas: Annotated[
        str | None, _reading("OKS's sigma for each keypoint, as 0.1,0.15,0.2, or one for all.")
    ] = None,
    oriented: Annotated[
        bool | None,
        _switch("--oriented/--no-oriented", "Evaluate oriented boxes. Default: where the files hold them."),
    ] = None,
    image_labels: Annotated[Path | None, _reading("Open Images' CSV of verified image labels.")] = None,
    image_attributes: Annotated[
        Path | None, _reading("A CSV with a row for each image: its name or id, and fields to slice by.")
    ] = None,
    images: Annotated[Path | None, _reading("The pictures' folder.")] = None,
    sizes: Annotated[str | None, _reading("640x480, or a CSV of file_name,width,height.")] = None,
    names: Annotated[Path | None, _reading("data.yaml, or one class name a line.")] = None,
    result_names: Annotated[Path | None, _reading("The same, where the results use another list.")] = None,
    image_list: Annotated[Path | None, _reading("The images to evaluate, one name a line.")] = None,
    split: Annotated[str | None, _reading("Which split of a dataset to evaluate, such as test.")] = None,
    gt_layout: Annotated[
        str | None,
        _reading(
            "Text and CSV boxes: xywh, corners, centre, y-corners, x-corners, yxhw; YOLO rows: polygon, pose."
        ),
    ] = None,
    result_layout: Annotated[str | None, _reading("The same, for the results.")] = None,
    score_column: Annotated[
        str | None, _reading("Where text results have the score: second or last.")
    ] = None,
    class_offset: Annotated[int | None, _reading("Subtract this from the results' class numbers.")] = None,
    run_order: Annotated[str | None, _reading("How run lengths go: column or row.")] = None,
    objects: Annotated[int | None, _reading("The number of objects, for a ranked list given alone.")] = None,
) -> None:
    """Only the signature is used: it is that of `aplens.load`."""


def _command(name: str, **settings: Any) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Register a command whose `**options` are those of `_load_options`."""

    def register(function: Callable[..., None]) -> Callable[..., None]:
        @wraps(function)
        def run(**arguments: Any) -> None:
            from aplens_dashboard.cli import terminal

            with terminal.reporting():
                function(**arguments)

        own = [p for p in inspect.signature(function).parameters.values() if p.name != "options"]
        parameters = [*own, *inspect.signature(_load_options).parameters.values()]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return app.command(name, context_settings=settings)(run)

    return register


Truth = Annotated[
    Path,
    Argument(metavar="GT", help="Ground truth: a file, a folder or a zip. Alone, one that holds both sides."),
]
Results = Annotated[Path | None, Argument(metavar="RESULTS", help="Detections: a file, a folder or a zip.")]
Runs = Annotated[
    list[Path] | None, Argument(metavar="RESULTS...", help="Detections: a file, folder or zip for each run.")
]
OtherTruth = Annotated[Path | None, Option(metavar="GT", help="The second pipeline's ground truth.")]
Json = Annotated[bool, Option("--json", help="Print JSON, with null for an undefined number.")]
Iou = Annotated[
    list[str] | None, Option(help="IoU thresholds: 0.5, 0.5,0.75 or 0.5:0.95. Default: each protocol's own.")
]
Port = Annotated[int | None, Option(min=1, max=65535, help="Default: the first free one from 8501.")]
NoBrowser = Annotated[bool, Option("--no-browser", help="Do not open a browser.")]
From = Annotated[
    str | None,
    Option("--from", help="The preset to start from. Default: voc2007, or the files' usual rival."),
]
FigureName = Annotated[
    str | None, Option("--figure", help="One of COCO's figures in place of mAP, such as APs, AP50 or AR100.")
]
ClassName = Annotated[str | None, Option("--class", help="One class's figure in place of the mean.")]
To = Annotated[str | None, Option("--to", help="The preset to arrive at. Default: coco, or the files' own.")]


@app.callback(invoke_without_command=True)
def sample(context: typer.Context, port: Port = None, no_browser: NoBrowser = False) -> None:
    """See how Average Precision is computed, and why two evaluators disagree.

    With no command, opens the dashboard on a simulated sample.
    """
    if context.invoked_subcommand is None:
        from aplens_dashboard.cli import commands, terminal

        with terminal.reporting():
            commands.show(None, port, not no_browser)


@_command("show")
def show(
    gt: Truth, results: Runs = None, port: Port = None, no_browser: NoBrowser = False, **options: Any
) -> None:
    """Open the dashboard on your files."""
    from aplens_dashboard.cli import commands

    commands.show(commands.absolute_source(gt, results or [], options), port, not no_browser)


@_command("eval")
def evaluate(
    gt: Truth,
    results: Results = None,
    protocol: Annotated[list[str] | None, Option(help="A preset, or 'all'. Repeat it for several.")] = None,
    iou: Iou = None,
    by: Annotated[
        list[str] | None,
        Option(
            metavar="FIELD",
            help="Also mAP by a field of the images or objects, or by size or shape. Repeatable.",
        ),
    ] = None,
    verify: Annotated[bool, Option("--verify", help="Also run the real pycocotools.")] = False,
    fail_under: Annotated[
        float | None,
        Option(metavar="POINTS", help="Exit with 1 if mAP is lower, under coco or each --protocol."),
    ] = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Print VOC2007, VOC2012 and COCO side by side, or the files' own protocol and its rivals."""
    from aplens import load
    from aplens_dashboard.cli import commands
    from aplens_dashboard.cli.slices import with_slices

    names, thresholds = commands.preset_names(protocol), commands.thresholds(iou)
    if fail_under is not None and not 0 <= fail_under <= 100:
        raise typer.BadParameter("Give points from 0 to 100.", param_hint="--fail-under")
    if fail_under is not None and 0 < fail_under <= 1:  # nearly any run would pass
        hint = f"It is in points, from 0 to 100. For an mAP of {fail_under:g}, give {100 * fail_under:g}."
        raise typer.BadParameter(hint, param_hint="--fail-under")
    data = load(gt, results, **options)
    answer = commands.evaluate(data, names, thresholds, verify)
    (with_slices(answer, list(dict.fromkeys(by)), names, thresholds) if by else answer).print(json)
    if fail_under is not None:
        raise typer.Exit(not commands.reaches(fail_under, data, names, thresholds))


@_command("explain")
def explain(
    gt: Truth,
    results: Results = None,
    other_results: Annotated[
        Path | None, Argument(metavar="OTHER_RESULTS", help="The detections behind the second number.")
    ] = None,
    other_gt: OtherTruth = None,
    start: From = None,
    end: To = None,
    iou: Iou = None,
    figure: FigureName = None,
    class_name: ClassName = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Account for the gap between two evaluators, or between two pairs of files, step by step."""
    from aplens_dashboard.cli import commands
    from aplens_dashboard.cli.explain import Question, explain, pipelines

    question = Question(*commands.gap_names(start, end), commands.thresholds(iou), figure, class_name)
    explain(pipelines(gt, results, other_gt, other_results, options), question).print(json)


@_command("compare")
def compare(
    gt: Truth,
    results: Runs = None,
    protocol: Annotated[str | None, Option(help="A preset. Default: coco, or the files' own.")] = None,
    iou: Iou = None,
    format: Annotated[str | None, Option(help="Print the table as md, latex or csv.")] = None,
    max_drop: Annotated[
        float | None,
        Option(metavar="POINTS", help="Exit with 1 if a later run is more than this below the first."),
    ] = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Rank several runs, with intervals."""
    from aplens_dashboard.cli import commands
    from aplens_dashboard.cli.compare import compare

    source = commands.absolute_source(gt, results or [], options)
    raise typer.Exit(compare(source, protocol, commands.thresholds(iou), format, max_drop, json))


@_command("identify", ignore_unknown_options=True)  # or -1 would be taken for an option
def identify(
    gt: Truth,
    results: Annotated[Path, Argument(metavar="RESULTS", help="Detections: a file, a folder or a zip.")],
    numbers: Annotated[
        list[str],
        Argument(
            metavar="[OTHER_RESULTS] NUMBER...",
            help="As the tool printed them: 48.5, 0.485 or 48.5%. With -, its output is read from the input.",
        ),
    ],
    other_gt: OtherTruth = None,
    figure: FigureName = None,
    class_name: ClassName = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Find the evaluator that printed a number, on one pair of files or on either of two."""
    from aplens_dashboard.cli.identify import Files, identify, results_and_numbers

    other_results, typed = results_and_numbers(numbers)
    identify(Files(gt, results, other_gt, other_results), typed, figure, class_name, options).print(json)


@_command("check")
def check(gt: Truth, results: Results = None, json: Json = False, **options: Any) -> None:
    """Look for mistakes in the files. Exits with 1 if it finds an error."""
    from aplens import load
    from aplens_dashboard.cli import commands

    answer = commands.check(load(gt, results, **options))
    answer.print(json)
    raise typer.Exit(any(finding.severity == "error" for finding in answer.findings))


@_command("sweep")
def sweep(gt: Truth, results: Results = None, json: Json = False, **options: Any) -> None:
    """Print Kaggle's TP / (TP + FP + FN) score, beside COCO's AP."""
    from aplens import load
    from aplens_dashboard.cli import commands

    commands.sweep(load(gt, results, need_scores=False, **options)).print(json)


@_command("report")
def report(
    gt: Truth,
    results: Runs = None,
    output: Annotated[Path, Option("--output", "-o", help="The HTML file to write.")] = Path("report.html"),
    protocol: Annotated[
        str | None, Option(help="The preset to report. Default: coco, or the files' own.")
    ] = None,
    start: Annotated[str | None, Option("--from", help="The preset whose gap from it is explained.")] = None,
    iou: Iou = None,
    **options: Any,
) -> None:
    """Write one HTML file that opens offline."""
    from aplens_dashboard.cli import commands

    source = commands.absolute_source(gt, results or [], options)
    commands.write_report(source, output, protocol, start, commands.thresholds(iou))


def main() -> None:
    app(prog_name="aplens")
