"""The command line, as whole processes, and the dashboard, in Chromium."""

import os
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from time import perf_counter

from benchmarks import synthetic
from benchmarks.table import at_most, seconds, show, show_targets, timed
from tests.browser.visitor import Visitor
from tests.launch import chromium, dashboard

# From the input event until the new frame has been drawn and the browser has had its next turn to paint.
STEP = """async ([name, value]) => {
  const slider = document.querySelector(`[data-name=${name}]`), began = performance.now();
  const drawn = new Promise((done) => addEventListener('aplens-drawn', done, { once: true }));
  slider.value = value;
  slider.dispatchEvent(new Event('input', { bubbles: true }));
  await drawn;
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return (performance.now() - began) / 1000;
}"""
# From the last click or key until Streamlit's next run has ended, or its first chart is drawn.
WATCH = """(untilChart) => {
  window.waited = null;
  let began;
  const begin = () => (began = performance.now());
  for (const type of ['pointerup', 'keydown']) addEventListener(type, begin, true);
  const stop = () => began && (window.waited ??= (performance.now() - began) / 1000);
  if (untilChart) addEventListener('aplens-drawn', stop, { once: true });
  const app = document.querySelector('[data-test-script-state]');
  const observer = new MutationObserver(() => {
    if (app.dataset.testScriptState !== 'notRunning') return;
    if (untilChart && !document.querySelector('.ap-stats')) return;
    requestAnimationFrame(() => setTimeout(stop));
    observer.disconnect();
  });
  observer.observe(app, { attributeFilter: ['data-test-script-state'] });
}"""


def command(*arguments, **options):
    line = [sys.executable, "-m", "aplens_dashboard", *map(str, arguments)]
    return lambda _: subprocess.run(line, capture_output=True, check=True, **options)


def command_line():
    small, large = synthetic.coco_pair("tiny"), synthetic.coco_pair("standard")
    with tempfile.TemporaryDirectory() as empty:
        first = timed(command("eval", *small, env=os.environ | {"NUMBA_CACHE_DIR": empty}), runs=1)
        commands = {
            "eval": [],
            "eval --protocol all": [],
            "explain": [],
            "identify": ["48.5"],
            "check": [],
            "sweep": [],
            "report": ["-o", f"{empty}/report.html"],
        }
        rows = [
            [f"`{name}`", *(seconds(timed(command(*name.split(), *pair, *more))) for pair in (small, large))]
            for name, more in commands.items()
        ]
    show("Commands, as whole processes", ["Command", "tiny", "standard"], rows)
    targets = [
        at_most("`aplens --help`", timed(command("--help"), runs=5), 0.3),
        at_most("`aplens eval` on a small pair", timed(command("eval", *small), runs=5), 1.5),
        at_most("The same with nothing compiled yet", first, 15),
    ]
    show_targets("The command line against its targets", targets)


def steps(visitor, name, values):
    return statistics.median(visitor.page.evaluate(STEP, [name, value]) for value in values)


def waited(visitor, act, until_chart=False):
    visitor.rest()
    visitor.page.evaluate(WATCH, until_chart)
    act()
    return visitor.page.wait_for_function("window.waited", timeout=120_000).json_value()


def slider_steps(visitor, classes):
    """Class steps go to the largest classes, each for the first time."""
    iou = steps(visitor, "iou", [0.3 + 0.01 * k for k in range(30)])
    return iou, steps(visitor, "label", range(min(classes, 9) - 1, -1, -1)) if classes > 1 else None


def start_up(running, runs=3):
    taken = []
    for _ in range(runs):
        page, began = running.new_page(), perf_counter()
        with dashboard() as server:
            page.goto(server.link)
            page.wait_for_selector("[data-figure=curve] .scatterlayer path")
            taken.append(perf_counter() - began)
        page.close()
    return statistics.median(taken)


def browser():
    with chromium() as running:
        targets = [at_most("From `aplens` to a drawn chart", start_up(running), 4)]
        with dashboard() as server:
            sliders = {
                1: ("x", range(100, 200, 10)),
                2: ("rank", range(5, 15)),
                4: ("points", range(11, 501, 49)),
                5: ("column", range(1, 10)),
            }
            learn = [
                steps(Visitor(running, server, f"learn?step={step}"), *moves)
                for step, moves in sliders.items()
            ]
            targets.append(at_most("The slowest slider of the Learn page", max(learn), 0.2))

        rows = []
        for name, shape in synthetic.INPUTS.items():
            runs = [synthetic.coco_pair(name, 1)[1]] if name == "standard" else []
            switches = [f"--{switch}" for switch in synthetic.switches(name)]
            with dashboard("show", *synthetic.coco_pair(name), *runs, *switches) as server:
                visitor = Visitor(running, server)
                iou, label = slider_steps(visitor, shape.classes)
                rows.append([name, seconds(iou), seconds(label) if label else ""])
                if name == "standard":
                    targets += [
                        at_most("An IoU step on the largest class", iou, 0.05),
                        at_most("A class step", label, 0.1),
                        *pages(visitor),
                        *diagnosis_pages(Visitor(running, server, "classes?ap=ten")),
                    ]
                elif name in synthetic.TASKS:
                    targets.append(at_most(f"An IoU step, {name}", iou, 0.05))
                for context in running.contexts:
                    context.close()
    show("Slider steps in Chromium", ["Input", "IoU step", "Class step"], rows)
    show_targets("The dashboard against its targets", targets)


def pages(visitor):
    page = visitor.page

    def raise_iou():
        box = page.get_by_role("spinbutton", name="IoU threshold")
        box.fill(f"{float(box.input_value()) + 0.01:.2f}")
        box.press("Enter")

    def view(name):
        return page.locator("button:visible").filter(has_text=name).first.click

    for title in ("Classes", "Errors", "Why do they differ?", "Compare", "Data"):
        yield at_most(
            f"{title}: first draw",
            waited(visitor, page.get_by_role("link", name=title, exact=True).click, True),
            1.5,
        )
        if title != "Data":
            yield at_most(
                f"{title}: a new IoU threshold",
                statistics.median(waited(visitor, raise_iou) for _ in range(3)),
                0.3,
            )
        views = {
            "Classes": ["Curves", "Heat map"],
            "Errors": ["Operating point"],
            "Why do they differ?": ["Edit the rules", "Score cut and IoU"],
        }
        for name in views.get(title, []):
            yield at_most(f"{title}, {name}: first draw", waited(visitor, view(name)), 1.5)
            if name == "Operating point":
                visitor.rest()
                yield at_most(
                    f"{title}, {name}: a score step",
                    steps(visitor, "score", [0.05 * k for k in range(1, 15)]),
                    0.3,
                )


def diagnosis_pages(visitor):
    """At 0.50:0.95, and on the largest class."""
    page = visitor.page

    def link(name):
        return page.get_by_role("link", name=name).first.click

    def button(name):
        return page.locator("button:visible").filter(has_text=name).first.click

    def choices(label, *options):
        def choose(option):
            box = page.get_by_role("combobox", name=label, exact=True)
            box.click()
            box.fill(option)
            page.get_by_role("option", name=option, exact=True).click()

        return statistics.median(waited(visitor, partial(choose, option)) for option in options)

    def first_draw(view, act):
        return at_most(f"{view}: first draw", waited(visitor, act), 1.5)

    def control(what, taken):
        return at_most(what, taken, 0.3)

    names = [row.split("\t")[0] for row in visitor.rows().all_inner_texts()]
    counts = [int(row.split("\t")[1].replace(",", "")) for row in visitor.rows().all_inner_texts()]
    others, scores = names[:3], [0.05 * k for k in range(1, 15)]
    yield first_draw("Diagnosis", visitor.rows().nth(counts.index(max(counts))).click)
    yield control("Diagnosis: another class", choices("Class", *others))
    yield first_draw("Images", link("Images"))
    visitor.rest()
    yield control("Images: the next image", steps(visitor, "rank", range(1, 15)))
    yield control("Images: a score step", steps(visitor, "score", scores))
    yield control("Images: another class", choices("Class", *others))
    yield first_draw("Slices", link("Slices"))
    yield control("Slices: another field", choices("Slice by", "shape", "touching the border"))
    visitor.go("Errors")
    yield first_draw("Label suspects", button("Label suspects"))
    yield control("Label suspects: another class", choices("Class", *others))
    yield first_draw("What to ship", button("What to ship"))
    visitor.rest()
    yield control("What to ship: a score step", steps(visitor, "score", scores))
    yield control(
        "What to ship: another aim", choices("Tune for", "80% precision", "90% precision", "95% precision")
    )
