"""One tool on one pair, in its own process: `python -m benchmarks.peers TOOL GT RESULTS TASK RUNS`."""

import gc
import importlib
import io
import json
import re
import statistics
import sys
from contextlib import redirect_stdout
from pathlib import Path
from time import perf_counter

IOU_TYPES = {"boxes": "bbox", "masks": "segm", "keypoints": "keypoints", "oriented": "obb", "lvis": "bbox"}
LVIS_FIGURES = ("AP", "AP50", "AP75", "APs", "APm", "APl", "APr", "APc", "APf", "AR300", "ARs", "ARm", "ARl")


def run_aplens(aplens, gt, results, task):
    began = perf_counter()
    data = aplens.load(gt, results, masks=task == "masks", keypoints=task == "keypoints")
    loaded = perf_counter()
    result = aplens.evaluate(data, "lvis" if task == "lvis" else "coco")
    ap, evaluated = result.map, perf_counter()
    figures = result.summary
    figures = [figures[name] for name in (LVIS_FIGURES if task == "lvis" else figures)]
    return {"load": loaded - began, "map": evaluated - loaded, "summary": perf_counter() - loaded}, [
        ap,
        *figures[1:],
    ]


def run_peer(module, gt, results, task):
    began = perf_counter()
    truth = module.COCO(gt)
    found = truth.loadRes(results)
    loaded = perf_counter()
    evaluation = module.COCOeval(
        truth, found, IOU_TYPES[task], **({"lvis_style": True} if task == "lvis" else {})
    )
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return {"load": loaded - began, "summary": perf_counter() - loaded}, list(map(float, evaluation.stats))


def peak_megabytes():
    """Linux only. Unlike getrusage, this does not inherit the parent's peak."""
    status = Path("/proc/self/status")
    return (
        int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]) / 1024 if status.exists() else float("nan")
    )


def main(tool, gt, results, task, runs):
    if tool == "pycocotools":
        module = importlib.import_module("pycocotools.coco")
        module.COCOeval = importlib.import_module("pycocotools.cocoeval").COCOeval
    else:
        module = importlib.import_module(tool.replace("-", "_"))
    times, peak = [], None
    with redirect_stdout(io.StringIO()):
        # The first run also gives the peak memory of the job; it is not timed unless it is the only one.
        for _ in range(int(runs)):
            gc.collect()
            taken, figures = (run_aplens if tool == "aplens" else run_peer)(module, gt, results, task)
            times.append(taken | {"total": taken["load"] + taken["summary"]})
            peak = peak or peak_megabytes()
    medians = {key: statistics.median(taken[key] for taken in times[1:] or times) for key in times[0]}
    print(json.dumps(medians | {"memory": peak, "figures": figures}))


if __name__ == "__main__":
    main(*sys.argv[1:])
