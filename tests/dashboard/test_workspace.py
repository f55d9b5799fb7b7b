"""What each dropped file is taken for, what a later drop does to the list, and the bounds on memory."""

import gc
import json
import weakref

import pytest

import aplens
import aplens_samples as samples
from aplens_dashboard.sources import SAMPLES, from_paths
from aplens_dashboard.workspace.files import FileList, Role
from aplens_dashboard.workspace.loaded import Loaded
from aplens_dashboard.workspace.sorting import sort_out
from aplens_dashboard.workspace.workspace import Repair, Workspaces
from tests.simulate import awkward_pair

TRUTH = {"gt.json": samples.SCENES_TRUTH.read_text()}
RUN = {"predictions.json": samples.DETECTOR_A.read_text()}
OTHER_RUN = {"predictions.json": samples.DETECTOR_B.read_text()}
PLANTED = {"planted.json": samples.PLANTED_MISTAKES.read_text()}
SMALL_TRUTH, SMALL_RUN = (
    {name: json.dumps(side)} for name, side in zip(["2.json", "r2.json"], awkward_pair(0), strict=True)
)
BOX = "0 0.5 0.5 0.2 0.2"
YOLO = {"set/labels/day/a.txt": BOX, "set/labels/night/b.txt": BOX}
YOLO_RUN = {"run/a.txt": f"{BOX} 0.9"}


def drop(workspace, *things):
    workspace.add(sort_out([{name: text.encode() for name, text in thing.items()} for thing in things]))
    return [(entry.label, entry.role.value) for entry in workspace.files.entries]


def maps(workspace):
    return {
        name: round(aplens.evaluate(workspace.dataset(run, None), "coco", 0.5).map, 3)
        for name, run in workspace.files.source.runs.items()
    }


@pytest.fixture
def workspace():
    return Workspaces(FileList()).of("one")


@pytest.mark.parametrize(
    ("name", "text", "role"),
    [
        ("data.yaml", "names: [dog]", "Class names"),
        ("classes.txt", "dog\n", "Class names"),
        ("obj.names", "dog\n3d printer\n", "Class names"),
        ("animals.txt", "dog\ntraffic light\n", "Class names"),
        ("val.txt", "kitchen\ngarden\n", "Image list"),
        ("subset.txt", "000001\n000007\n", "Image list"),
        ("labels.txt", "images/a.jpg\nimages/b.JPG\n", "Image list"),
        ("dims.csv", "File Name;Width;Height\na.jpg;3;4", "Image sizes"),
        ("weather.csv", "File Name;Weather\na.jpg;rain", "Image attributes"),
        ("list.csv", "score,correct\n0.9,1", "Ranked list"),
        ("README.txt", "Made in 2020, with care.\nSee the paper.", "Not used"),
        ("a.png", "", "Pictures"),
        ("args.yaml", "epochs: 3", "Not used"),
        ("requirements.txt", "numpy==2.1\ntorch==2.4", "Not used"),
        ("labels.csv", "image,label\na.jpg,1\nb.jpg,0", "Not used"),
    ],
)
def test_a_lone_file_is_taken_for_what_it_looks_like(workspace, name, text, role):
    assert drop(workspace, {name: text})[0][1] == role


def test_a_dropped_table_adds_to_the_images_fields(workspace):
    drop(workspace, TRUTH, RUN, {"weather.csv": "image,weather\nscene-02,rain"})
    (run,) = workspace.files.source.runs.values()
    assert workspace.dataset(run, None).images.attributes["weather"][:2].tolist() == [None, "rain"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("paper.pdf", "%PDF-1.7", "this kind of file is not read"),
        ("cut.json", TRUTH["gt.json"][:5000], "ends early"),
        ("empty.json", "", "empty"),
        ("cut.xml", "<annotation><obj", "truncated"),
        ("weights.pt", "x", "pickles"),
        ("notes/todo.md", "x", "no ground truth found"),
    ],
)
def test_a_file_that_cannot_be_read_says_why_and_replaces_nothing(workspace, name, text, cause):
    drop(workspace, TRUTH, RUN)
    assert drop(workspace, {name: text})[2:] == [(name.partition("/")[0], "Not used")]
    assert cause in workspace.files.entries[-1].remark
    assert maps(workspace) == {"predictions": 0.539}


@pytest.mark.parametrize("drops", [[[TRUTH, RUN, OTHER_RUN]], [[RUN], [TRUTH], [OTHER_RUN]]])
def test_two_runs_of_one_name_are_two_runs(workspace, drops):
    for things in drops:
        drop(workspace, *things)
    other = aplens.evaluate(aplens.load(samples.SCENES_TRUTH, samples.DETECTOR_B), "coco", 0.5).map
    assert maps(workspace) == {"predictions": 0.539, "predictions (2)": round(other, 3)}


def test_loose_labels_and_results_of_the_same_names_are_refused(workspace):
    with pytest.raises(aplens.InputError, match="one name"):
        drop(workspace, {"a.txt": BOX}, {"b.txt": BOX}, {"a.txt": f"{BOX} 0.9"})


@pytest.mark.parametrize(
    "drops", [[[SMALL_TRUTH, SMALL_RUN]], [[SMALL_TRUTH], [SMALL_RUN]], [[SMALL_RUN], [SMALL_TRUTH]]]
)
def test_a_second_dataset_is_not_paired_with_the_first(workspace, drops):
    drop(workspace, TRUTH, RUN)
    for things in drops:
        listed = dict(drop(workspace, *things))
    assert listed == {
        "gt.json": "Not used",
        "predictions.json": "Not used",
        "2.json": "Ground truth",
        "r2.json": "Results",
    }


@pytest.mark.parametrize("way_back", ["remove the new one", "choose the old one"])
def test_side_files_leave_with_their_ground_truth_and_return_with_it(workspace, way_back):
    for things in ([TRUTH], [{"val.txt": "scene-01.png\nscene-02.png"}], [RUN]):
        drop(workspace, *things)
    first = maps(workspace)
    drop(workspace, SMALL_TRUTH, SMALL_RUN)
    assert [entry.label for entry in workspace.files.entries if entry.role is not Role.UNUSED] == [
        "2.json",
        "r2.json",
    ]
    old, new = workspace.files.entries[0], workspace.files.having(Role.TRUTH)[0]
    workspace.change(
        lambda files: files.without(new.number) if "remove" in way_back else files.with_role(old, Role.TRUTH)
    )
    assert maps(workspace) == first != {"predictions": 0.539}


def test_going_back_to_the_first_of_three_datasets_brings_only_its_own_run(workspace):
    for things in ([TRUTH, RUN], [SMALL_TRUTH, SMALL_RUN], [YOLO, YOLO_RUN]):
        drop(workspace, *things)
    workspace.change(lambda files: files.with_role(files.entries[0], Role.TRUTH))
    assert maps(workspace) == {"predictions": 0.539}


def test_a_choice_on_a_row_that_another_tab_removed_changes_nothing(workspace):
    drop(workspace, SMALL_TRUTH)
    gone = workspace.files.entries[0]
    workspace.change(lambda _: FileList())
    drop(workspace, TRUTH, RUN)
    workspace.change(lambda files: files.with_role(gone, Role.TRUTH))
    assert maps(workspace) == {"predictions": 0.539}


def test_loose_results_do_not_take_in_a_folder_that_came_with_them(workspace):
    drop(workspace, YOLO, {"a.txt": f"{BOX} 0.9"}, {"other/b.txt": f"{BOX} 0.9"})
    assert [len(workspace.dataset(run, None).detections) for run in workspace.runs.values()] == [1, 1]


def test_a_runs_plots_are_not_taken_for_the_pictures_and_its_other_files_are_named(workspace):
    drop(workspace, TRUTH)
    run = {"val/predictions.json": RUN["predictions.json"], "val/PR_curve.png": "", "val/args.yaml": "a: 1"}
    assert drop(workspace, run)[1:] == [
        ("val/predictions.json", "Results"),
        ("1 other file in val", "Not used"),
    ]


def test_of_several_lists_the_one_that_the_yaml_states_is_followed(workspace):
    lists = [{"train.txt": "./set/images/night/b.jpg"}, {"val.txt": "./set/images/day/a.jpg"}]
    listed = dict(
        drop(workspace, YOLO, YOLO_RUN, *lists, {"data.yaml": "train: train.txt\nval: val.txt\nnames: [cat]"})
    )
    assert (listed["train.txt"], listed["val.txt"], maps(workspace)) == ("Not used", "Image list", {"run": 1})


def test_an_absolute_path_in_an_uploaded_yaml_is_found_by_its_last_name(workspace):
    files = {
        "all/proj/data.yaml": "path: /data/v1\nval: images/val\nnames: [cat]",
        "all/v1/labels/val/a.txt": BOX,
    }
    drop(workspace, files | {"all/proj/labels/val/a.txt": "0 0.1 0.1 0.1 0.1"}, YOLO_RUN)
    assert maps(workspace) == {"run": 1}


def test_a_mended_ground_truth_keeps_the_runs_that_fit_it(workspace):
    drop(workspace, TRUTH, RUN)
    assert [role for _, role in drop(workspace, TRUTH)] == ["Not used", "Results", "Ground truth"]


def test_two_ground_truths_in_one_drop_are_not_guessed_between(workspace):
    drop(workspace, TRUTH, SMALL_TRUTH, RUN)
    with pytest.raises(aplens.InputError, match="Several could be the ground truth"):
        maps(workspace)
    workspace.change(lambda files: files.with_role(files.entries[1], Role.TRUTH))
    assert maps(workspace) == {"predictions": 0.539}


@pytest.mark.parametrize(
    ("together", "stated"),
    [
        (True, "val: set/images/day"),
        (True, "val: images/day"),
        (False, "val: set/images/day"),
        (False, "path: ../datasets/set\nval: images/day"),
        (False, "val: images/day"),
    ],
)
def test_a_yaml_beside_a_folder_states_its_split_and_names(workspace, together, stated):
    yaml = {"data.yaml": f"{stated}\nnames: [cat]"}
    for things in [[YOLO, yaml], [YOLO_RUN]] if together else [[YOLO], [YOLO_RUN], [yaml]]:
        drop(workspace, *things)
    data = workspace.dataset(workspace.runs["run"], None)
    assert (data.classes.names, len(data.objects)) == (("cat",), 1)


def test_a_yaml_outranks_a_list_of_names_that_came_with_it(workspace):
    assert drop(workspace, {"classes.txt": "stale"}, {"data.yaml": "names: [cat]"}) == [
        ("data.yaml", "Class names"),
        ("classes.txt", "Not used"),
    ]


def test_a_typed_size_is_never_a_path(workspace):
    drop(workspace, TRUTH, RUN)
    workspace.change(lambda files: files.with_option("sizes", str(samples.TEXTBOOK)))
    with pytest.raises(aplens.InputError, match="width x height"):
        maps(workspace)


def test_a_repair_is_dropped_once_an_option_mends_the_same_mistake(workspace):
    drop(workspace, TRUTH, PLANTED)
    run = workspace.runs["planted"]
    findings = aplens.check(workspace.dataset(run, None))
    for finding in (*findings, findings[0]):  # the last as from a tab that is behind
        workspace.repair(run, Repair((finding.repair,), None))
    drop(workspace, RUN)
    assert maps(workspace) == {"planted": 0.539, "predictions": 0.539}
    workspace.change(lambda files: files.with_option("class_offset", -1))
    assert (maps(workspace)["planted"], len(workspace.repairs(workspace.runs["planted"]))) == (0.539, 1)


def test_a_repair_of_boxes_holds_for_those_beside_the_masks(workspace):
    rows = json.loads(RUN["predictions.json"])
    corners = [row | {"bbox": [x, y, x + w, y + h]} for row in rows for x, y, w, h in [row["bbox"]]]
    drop(workspace, TRUTH, RUN, {"corners.json": json.dumps(corners)})
    sound, mistaken = workspace.runs["predictions"], workspace.runs["corners"]
    workspace.repair(mistaken, Repair((aplens.check(workspace.dataset(mistaken, None))[0].repair,), None))
    sound, repaired = (workspace.dataset(run, "masks") for run in (sound, mistaken))
    assert repaired.detections.geometry.box == pytest.approx(sound.detections.geometry.box)
    summaries = [aplens.evaluate(data, "pycocotools").summary for data in (sound, repaired)]
    assert summaries[1] == pytest.approx(summaries[0])


def test_a_repair_of_keypoints_leaves_the_boxes_alone(workspace):
    rows = json.loads(samples.POSES_A.read_text())
    for row in rows:
        row["keypoints"][0::3], row["keypoints"][1::3] = row["keypoints"][1::3], row["keypoints"][0::3]
    drop(workspace, {"gt.json": samples.POSES_TRUTH.read_text()}, {"yx.json": json.dumps(rows)})
    run = workspace.runs["yx"]
    [finding] = [f for f in aplens.check(workspace.dataset(run, "keypoints")) if f.code == "keypoint_order"]
    workspace.repair(run, Repair((finding.repair,), "keypoints"))
    for geometry in ("keypoints", "boxes"):
        sound = aplens.load(samples.POSES_TRUTH, samples.POSES_A, keypoints=geometry == "keypoints")
        assert aplens.evaluate(workspace.dataset(run, geometry)).map == aplens.evaluate(sound).map


def test_a_zip_of_results_is_not_part_of_the_ground_truth_that_came_with_it(workspace):
    assert drop(workspace, YOLO, {"val/labels/a.txt": f"{BOX} 0.9"}) == [
        ("set", "Ground truth"),
        ("val/labels", "Results"),
    ]


def test_masks_on_the_command_line_need_one_run_that_has_them(tmp_path):
    rows = [
        {key: row[key] for key in row if key != "segmentation"} for row in json.loads(RUN["predictions.json"])
    ]
    (boxes := tmp_path / "boxes.json").write_text(json.dumps(rows))

    def start(*runs):
        return Workspaces(FileList.of(from_paths(samples.SCENES_TRUTH, runs, {"masks": True}))).preload()

    assert [data.geometry.noun for data in start(boxes, samples.DETECTOR_A)] == ["box", "mask"]
    with pytest.raises(aplens.InputError, match=r"boxes\.json"):
        start(boxes)


def test_removed_files_leave_memory(workspace):
    drop(workspace, TRUTH, RUN)
    data = weakref.ref(workspace.dataset(workspace.runs["predictions"], None))
    workspace.change(lambda _: FileList())
    gc.collect()
    assert data() is None


def test_the_browser_that_was_away_longest_makes_room():
    workspaces = Workspaces(FileList(), most_bytes=2.5 * len(TRUTH["gt.json"]))
    for browser in ("a", "b", "a", "c"):
        if not (workspace := workspaces.of(browser)).files.entries:
            drop(workspace, TRUTH)
    assert [workspaces.of(browser).files.has_uploads for browser in "abc"] == [True, False, True]


def test_loaded_datasets_stay_within_their_rows():
    loaded, runs = (
        Loaded(most_rows=45_000),
        [run for source in SAMPLES.values() for run in source.runs.values()],
    )
    first = [loaded.dataset(run, None) for run in runs]
    assert loaded.rows <= 45_000
    assert loaded.dataset(runs[-1], None) is first[-1]
    assert loaded.dataset(runs[0], None) is not first[0]
    in_use = [loaded.dataset(run, None, in_use=runs) for run in runs]
    assert [loaded.dataset(run, None, in_use=runs) for run in runs] == in_use


def test_slices_count_towards_the_rows_and_the_latest_stays():
    loaded, runs = Loaded(most_rows=1), list(SAMPLES["scenes"].runs.values())
    whole, parts = (
        loaded.dataset(runs[0], None, in_use=runs),
        [aplens.Slice("size", s) for s in ("small", "large")],
    )
    small, large = (loaded.dataset(runs[0], None, in_use=runs, part=part) for part in parts)
    assert small.whole is large.whole is whole is loaded.dataset(runs[0], None, in_use=runs)
    assert loaded.dataset(runs[0], None, in_use=runs, part=parts[1]) is large
    assert loaded.dataset(runs[0], None, in_use=runs, part=parts[0]) is not small


def test_a_run_that_finds_no_room_is_refused_until_another_goes(monkeypatch):
    monkeypatch.setattr(aplens.limits, "RUN_ROWS", 2000)
    loaded, runs = Loaded(), list(SAMPLES["scenes"].runs.values())
    loaded.dataset(runs[0], None, in_use=runs)
    with pytest.raises(aplens.InputError, match="over the limit"):
        loaded.dataset(runs[1], None, in_use=runs)
    loaded.keep_only(runs[1:])
    assert len(loaded.dataset(runs[1], None, in_use=runs[1:]).detections)


def test_the_command_lines_runs_are_loaded_once_even_where_they_pass_the_bound():
    workspaces = Workspaces(FileList.of(SAMPLES["scenes"]))
    workspaces.loaded = Loaded(most_rows=1)
    preloaded, workspace = workspaces.preload(), workspaces.of("browser")
    assert [workspace.dataset(run, None) for run in workspace.runs.values()] == preloaded


@pytest.mark.parametrize("second", ["gt.json", "gt.json (2)"])
def test_either_of_two_ground_truths_becomes_the_second_with_its_own_runs(workspace, second):
    drop(workspace, TRUTH, RUN)
    drop(workspace, TRUTH, {"b.json": OTHER_RUN["predictions.json"]})
    entry = next(entry for entry in workspace.files.entries if entry.label == second)
    workspace.change(lambda files: files.with_role(entry, Role.SECOND_TRUTH))
    runs = [["b"], ["predictions"]] if second == "gt.json" else [["predictions"], ["b"]]
    assert [list(workspace.files.source.runs), list(workspace.files.source.second_runs)] == runs


def test_a_second_ground_truth_without_runs_of_its_own_takes_the_firsts(workspace):
    drop(workspace, TRUTH, RUN)
    drop(workspace, {"converted.json": samples.CONVERTED_TRUTH.read_text()})
    workspace.change(lambda files: files.with_role(files.entries[-1], Role.SECOND_TRUTH))
    assert list(workspace.runs) == ["predictions", "predictions on converted.json"]


def test_two_pipelines_runs_of_one_name_are_told_apart(workspace):
    drop(workspace, TRUTH, RUN)
    drop(workspace, TRUTH, OTHER_RUN)
    workspace.change(lambda files: files.with_role(files.having(Role.TRUTH)[0], Role.SECOND_TRUTH))
    assert list(workspace.runs) == ["predictions", "their predictions"]


def test_a_label_that_a_remark_names_is_not_given_again(workspace):
    drop(workspace, TRUTH, RUN)
    drop(workspace, TRUTH, OTHER_RUN)
    second = workspace.files.having(Role.TRUTH)[0]
    workspace.change(lambda files: files.with_role(files.entries[0], Role.TRUTH))
    workspace.change(lambda files: files.without(second.number))
    assert drop(workspace, TRUTH)[-1] == ("gt.json (3)", "Ground truth")


def test_typed_options_go_with_their_dataset_and_return_with_it(workspace):
    drop(workspace, YOLO, YOLO_RUN)
    for option, value in (("sizes", "640x480"), ("sigmas", "0.1")):
        workspace.change(lambda files, typed=(option, value): files.with_option(*typed))
    drop(workspace, {"again/a.txt": f"{BOX} 0.8"})
    assert workspace.files.options == {"sizes": "640x480", "sigmas": "0.1"}
    drop(workspace, TRUTH, RUN)
    assert workspace.files.options == {"sigmas": "0.1"}  # boxes had no use for it
    workspace.change(lambda files: files.with_role(files.entries[0], Role.TRUTH))
    assert workspace.files.options == {"sizes": "640x480", "sigmas": "0.1"}


def test_typed_options_go_with_the_last_file_that_is_removed(workspace):
    drop(workspace, YOLO, YOLO_RUN)
    workspace.change(lambda files: files.with_option("sizes", "640x480"))
    for entry in workspace.files.entries:
        assert workspace.files.options
        workspace.remove(entry)
    assert not workspace.files.options
    workspace.undo_removal()
    assert workspace.files.options == {"sizes": "640x480"}


def test_a_removal_is_undone_with_its_repairs_until_the_list_changes(workspace):
    drop(workspace, TRUTH, PLANTED)
    run, entry = workspace.runs["planted"], workspace.files.entries[1]
    workspace.repair(run, Repair(tuple(f.repair for f in aplens.check(workspace.dataset(run, None))), None))
    for act in (lambda: workspace.remove(entry), workspace.undo_removal):
        act()
        act()  # a second click
    assert maps(workspace) == {"planted": 0.539}
    workspace.remove(entry)
    drop(workspace, RUN)
    workspace.undo_removal()
    assert list(maps(workspace)) == ["predictions"]


def test_a_repair_of_the_ground_truth_holds_for_all_its_runs(workspace):
    truth = json.loads(TRUTH["gt.json"])
    for row in truth["annotations"]:
        x, y, w, h = row["bbox"]
        row["bbox"] = [x, y, x + w, y + h]
    drop(workspace, {"gt.json": json.dumps(truth)}, RUN)
    first = workspace.runs["predictions"]
    repair = Repair((aplens.check(workspace.dataset(first, None))[0].repair,), None)
    workspace.repair(first, repair)
    drop(workspace, OTHER_RUN)
    sound = aplens.evaluate(aplens.load(samples.SCENES_TRUTH, samples.DETECTOR_B), "coco", 0.5).map
    assert maps(workspace) == {"predictions": 0.539, "predictions (2)": round(sound, 3)}
    drop(workspace, PLANTED)  # which has mistakes of its own, so it would not call for that repair
    assert aplens.check(workspace.dataset(workspace.runs["planted"], None))[-1].repaired_map == pytest.approx(
        0.539, abs=1e-3
    )
    workspace.undo(workspace.runs["predictions (2)"], repair)
    assert max(maps(workspace).values()) < 0.1


def test_a_repair_of_results_is_not_made_on_another_run_with_the_same_mistake(workspace):
    drop(workspace, TRUTH, PLANTED)
    drop(workspace, PLANTED)
    run = workspace.runs["planted"]
    workspace.repair(run, Repair(tuple(f.repair for f in aplens.check(workspace.dataset(run, None))), None))
    assert [entry.label for entry in workspace.files.entries[1:]] == ["planted.json", "planted.json (2)"]
    assert maps(workspace)["planted"] == 0.539 > 0.1 > maps(workspace)["planted (2)"]


def test_a_run_of_other_images_is_set_aside_even_if_its_classes_cannot_be_joined(workspace):
    drop(workspace, TRUTH, RUN)
    listed = drop(workspace, {"named/kitchen.txt": "pot 10 10 50 50", "named/hall.txt": "coat 10 10 50 50"})
    assert ("predictions.json", "Not used") in listed


def test_taking_their_ground_truth_for_mine_and_back_leaves_my_runs_mine(workspace):
    drop(workspace, SMALL_TRUTH, SMALL_RUN)  # an earlier dataset, which stays in the list
    drop(workspace, TRUTH, RUN)
    drop(workspace, {"theirs.json": TRUTH["gt.json"]}, {"yours.json": OTHER_RUN["predictions.json"]})
    [theirs] = workspace.files.having(Role.TRUTH)

    def take_for(role):
        workspace.change(lambda files: files.with_role(theirs, role))
        return [(entry.label, entry.role) for entry in workspace.files.entries]

    before = take_for(Role.SECOND_TRUTH)
    assert list(workspace.runs) == ["predictions", "yours"]
    take_for(Role.TRUTH)
    assert take_for(Role.SECOND_TRUTH) == before
