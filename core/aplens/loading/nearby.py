"""Where tools put the things that go with annotations: class names, image lists and pictures."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from aplens._util.errors import InputError
from aplens._util.files import Node, absolute, child, is_picture, list_folder, upwards, walk
from aplens.formats import devkit
from aplens.loading.dataset_yaml import DatasetYaml, Place
from aplens.loading.selection import Selection

_YAML_NAMES = (r"data(set)?\.ya?ml", r".+\.ya?ml")
_LIST_NAMES = (r"classes\.txt|_darknet\.labels", r"obj\.names", r".+\.names")


def nearby(path: Node, *patterns: str, levels: int = 2) -> Iterator[Node]:
    """Files with such names beside the path or in the folders just above: the nearest first."""
    for folder in upwards(path, levels):
        try:
            files = {file.name: file for file in list_folder(folder).files}
        except InputError:
            return
        for pattern in patterns:
            yield from map(files.__getitem__, filter(re.compile(pattern, re.IGNORECASE).fullmatch, files))


def name_files(path: Node, depth: int) -> list[Node]:
    """Those that may name the classes of these labels, the best first. The labels lie `depth` folders down.

    A YAML that states the labels, or no split at all, comes before a list. One about other labels comes last.
    """
    found = dict.fromkeys(nearby(path, *_LIST_NAMES, *_YAML_NAMES, levels=depth + 3))
    near, folder = upwards(path, depth + 2), Place.of(upwards(path, 0)[0])

    def rank(file: Node) -> int | None:
        if not re.fullmatch(_YAML_NAMES[-1], file.name, re.IGNORECASE):
            return 2 if file.parent in near else None
        yaml = DatasetYaml(file)
        if file.parent not in near and not re.fullmatch(_YAML_NAMES[0], file.name):
            return None
        if not (yaml.describes_dataset and yaml.names):
            return None
        places = []
        for entry in (entry for split in yaml.splits for entry in yaml.entries(split)):
            with suppress(InputError):  # the labels were given themselves, so an unclear path does no harm
                places.append(yaml.resolve(entry))
        if any(place and _states(place, folder) for place in places):
            return 0
        return None if file.parent not in near else 3 if any(places) else 1

    ranks = {}
    for file in found:
        with suppress(InputError):  # nobody asked for this YAML, so it may be about something else
            if (own := rank(file)) is not None:
                ranks[file] = own
    return sorted(ranks, key=ranks.__getitem__)


def _states(entry: Place, folder: Place) -> bool:
    """Whether the folder is in or above the entry's labels, or beside a list of pictures."""
    node = entry.node
    stated = entry.parts[:-1] if node and not node.is_dir() else entry.labels.parts
    return all(own == other for own, other in zip(stated, folder.parts, strict=False))


def voc_image_list(truth: Node, results: Selection, split: str | None) -> Node | None:
    """The VOC split that was asked for, or that the devkit's result files are named after."""
    named = (
        found["split"] for file in results.source.files if (found := devkit.FILE_NAME.fullmatch(file.stem))
    )
    if not (split := split or next(named, None)):
        return None
    return next(
        filter(None, (child(f, "ImageSets", "Main", f"{split}.txt") for f in upwards(truth, 1))), None
    )


def voc_splits(truth: Node) -> list[Node]:
    """The lists of images beside a VOC folder."""
    lists = (
        child(folder, "ImageSets", "Main", f"{split}.txt")
        for folder in upwards(truth, 1)
        for split in ("val", "test", "train", "trainval")
    )
    return list(filter(None, lists))


def pictures_for(truth: Node) -> Node | None:
    chain = upwards(truth)
    here, above = chain[0], chain[min(1, len(chain) - 1)]
    for depth, folder in enumerate(chain[:8]):
        beside = {"labels": "images", "Labels": "Images"}.get(folder.name)
        if beside and (
            mirror := child(folder.parent, beside, *(step.name for step in reversed(chain[:depth])))
        ):
            return mirror if mirror.is_dir() else None
    split = absolute(truth).stem.rpartition("_")[2]  # instances_val2017.json
    places = [here, child(here, "images"), child(above, "JPEGImages")]
    if split and (truth.is_dir() or here.name.lower() == "annotations"):
        places += [child(above, "images", split), child(above, split), child(above, "images")]
    for place in filter(None, places):
        # The annotations' own folder can be anything, so only one that is named for pictures is searched.
        listings = islice(walk(place), 1 if place is here else None)
        with suppress(InputError):
            if place.is_dir() and any(is_picture(file.name) for own in listings for file in own.files):
                return place
    return None
