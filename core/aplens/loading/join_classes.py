"""Which class of the results is which class of the ground truth."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from aplens._util import words
from aplens._util.arrays import Ints, present
from aplens._util.errors import InputError
from aplens.data import COCO_IDS, Classes, Key
from aplens.formats import coco, run_lengths, text
from aplens.formats.side import ANY_CLASS, ClassRef, Side, loosely
from aplens.loading.assemble import Reading

Names = Mapping[int, str]


class Naming(NamedTuple):
    """What is known about class numbers, besides the two sides."""

    names: Names | None
    result_names: Names | None
    near_results: Callable[[], Names | None]  # a list that lies beside the results, if there is one
    offset: int | None


@dataclass(frozen=True, eq=False)
class JoinedClasses:
    classes: Classes
    of_truth: Ints  # the position in `classes` of each of that side's classes
    of_results: Ints
    decision: str
    strangers: int  # result classes that the ground truth does not know


def possible_joins(truth: Side, results: Side, naming: Naming, shares_ids: bool) -> list[JoinedClasses]:
    """Each different way in which the results' classes can be meant."""
    if [ANY_CLASS] in (truth.classes, results.classes):
        nameless, other = (truth, results) if truth.classes == [ANY_CLASS] else (results, truth)
        if nameless.format != run_lengths.NAME and len(np.unique(other.rows.label)) > 1:
            raise InputError(
                f"{nameless.path}: it has no class column, and the other side has several classes. Add one."
            )
        name = truth.classes[0].name if len(truth.classes) == 1 else None
        classes = Classes.single(name or "object")
        zeros = np.zeros(len(truth.classes), np.int32), np.zeros(len(results.classes), np.int32)
        return [JoinedClasses(classes, *zeros, "all rows taken as one class, since a side names none", 0)]

    if _numbers_are_names(truth, naming.names):
        truth = replace(truth, classes=[ClassRef(None, ref.name or str(ref.id)) for ref in truth.classes])
    known, listed = _truth_classes(truth, naming.names)
    if results.indexed and not any(ref.name for ref in known) and _has_categories(results):
        results = replace(results, classes=[ClassRef(ref.id, None) for ref in results.classes])
    joins: dict[tuple[object, ...], JoinedClasses] = {}
    for decision, meant in _meanings(truth, results, known, naming, shares_ids).items():
        join = _join(truth, known, listed, meant, decision, results)
        joins.setdefault(tuple(join.classes.ids[k] for k in join.of_results), join)
    return list(joins.values())


def _has_categories(side: Side) -> bool:
    """Ids with names beside them, which results may use or may count in an order of their own."""
    return side.format == coco.DATASET or any(ref.id is not None and ref.name for ref in side.classes)


def _numbers_are_names(truth: Side, names: Names | None) -> bool:
    """A class may be named `1`. It is, where the other classes have names, or the list of names has it."""
    if truth.indexed or _has_categories(truth):
        return False
    written = {ref.name or str(ref.id) for ref in truth.classes}
    return any(ref.name for ref in truth.classes) or (names is not None and written <= set(names.values()))


def _truth_classes(truth: Side, names: Names | None) -> tuple[list[ClassRef], set[ClassRef] | None]:
    """The ground truth's classes in order, and those on its class list if it has one."""
    refs = truth.classes
    if names and all(isinstance(ref.id, int) and ref.name is None for ref in refs):
        for code, ref in enumerate(refs):
            if ref.id not in names and code in truth.rows.label:
                row = int(np.argmax(truth.rows.label == code))
                raise InputError(
                    f"{truth.place(row)}: class {ref.id} is not among the "
                    f"{len(names)} class names, which count from 0. Give the right list as `names=`."
                )
        named = [ClassRef(index, name) for index, name in sorted(names.items())]
        return named, set(named)
    ordered = sorted(
        refs, key=lambda ref: (0, ref.id, "") if isinstance(ref.id, int) else (1, 0, ref.id or ref.name)
    )
    return ordered, set(refs[: truth.listed_classes]) if truth.listed_classes else None


def _meanings(
    truth: Side, results: Side, known: list[ClassRef], naming: Naming, shares_ids: bool
) -> dict[str, list[ClassRef]]:
    """For each way to read them, the results' classes in the ground truth's terms."""
    numbers = [ref.id for ref in results.classes if isinstance(ref.id, int) and ref.name is None]
    truth_has_names = any(ref.name for ref in known)
    if len(numbers) < len(results.classes) or not numbers:
        if results.format == coco.LIST and {ref.id for ref in results.classes} & {ref.id for ref in known}:
            return {"": results.classes}
        if numbers or truth_has_names or not known or not results.classes:
            as_names = [ref if ref.name else ClassRef(None, str(ref.id)) for ref in results.classes]
            return {"classes joined by name" if results.classes else "": as_names}
        if results.format == coco.DATASET and truth.format == coco.DATASET:
            return {"": [ClassRef(ref.id, None) for ref in results.classes]}
        raise _needs_names(truth, "names", results)

    def by_name(names: Names) -> dict[int, ClassRef]:
        return {index: ClassRef(None, name) for index, name in names.items()}

    numbered = all(ref.id is not None for ref in known)
    indexed = numbered and (not _has_categories(truth) or (truth.indexed and not naming.names))
    meanings: dict[str, list[ClassRef]] = {}
    lists: dict[str, dict[int, ClassRef]] = {}
    is_stated = naming.result_names or naming.offset is not None or shares_ids
    if not (is_stated or results.indexed) and set(map(str, numbers)) & {ref.name for ref in known}:
        meanings["result classes read as names"] = [ClassRef(None, str(number)) for number in numbers]
    if naming.result_names:
        if not truth_has_names and known:
            raise _needs_names(truth, "names", results)
        lists["the results' class names"] = by_name(naming.result_names)
    elif numbered and (naming.offset is not None or shares_ids or (indexed and results.format != coco.LIST)):
        shift = naming.offset or 0
        decision = f"result classes lowered by {shift}" if shift else ""
        meanings[decision] = [ClassRef(number - shift, None) for number in numbers]
        if results.indexed and not is_stated and not truth.indexed and not naming.names and known:
            first = min(int(ref.id or 0) for ref in known)  # the labels' numbers may be names, counted from 0
            meanings["result classes count the labels' classes from 0"] = [
                ClassRef(n + first, None) for n in numbers
            ]
        return meanings
    elif indexed:
        lists["the labels' classes"] = {}
    else:
        if numbered:
            meanings["result classes read as category ids"] = results.classes
        if names := naming.names or naming.near_results():
            lists["the class names"] = by_name(names)
        if numbered:
            lists["the categories"] = dict(enumerate(known))
            # Roboflow's first category is the unused parent of the others, and its YOLO export omits it.
            if len(known) > 1 and known[0].id == 0 and truth.classes.index(known[0]) not in truth.rows.label:
                lists["the categories after the unused first"] = dict(enumerate(known[1:]))
        if not lists and not meanings:
            raise _needs_names(results, "result_names", truth)

    counts_from_zero = results.indexed or results.format == text.TEXT
    offsets = [naming.offset] if naming.offset is not None else [0] if counts_from_zero else [0, 1]
    for what, table in lists.items():
        indices = {
            f"result classes count {what} from {k}": [number - k for number in numbers] for k in offsets
        }
        if (
            len(offsets) > 1
            and set(numbers) <= set(COCO_IDS)
            and len(table or known) <= len(COCO_IDS) < 2 * len(known)
        ):
            indices["result classes read as COCO's ids 1-90"] = [COCO_IDS.index(number) for number in numbers]
        for decision, positions in indices.items():
            meanings[decision] = [
                table.get(k, ClassRef(None, f"{number} (unknown)")) if table else ClassRef(k, None)
                for k, number in zip(positions, numbers, strict=True)
            ]
    return meanings


def _needs_names(numbered: Side, option: str, named: Side) -> InputError:
    examples = words.some(ref.name or ref.id for ref in named.classes)
    return InputError(
        f"{numbered.path}: its classes are numbers, and the other side's are names ({examples}). "
        f"Give data.yaml, or a file with one name a line, as `{option}=`."
    )


def _join(
    truth: Side,
    known: list[ClassRef],
    listed: set[ClassRef] | None,
    meant: list[ClassRef],
    decision: str,
    results: Side,
) -> JoinedClasses:
    refs = list(known)
    used = {truth.classes[k] for k in np.flatnonzero(present(truth.rows.label, len(truth.classes)))}
    exact = {ref: k for k, ref in enumerate(refs)}
    by_id = {ref.id: k for k, ref in enumerate(refs) if ref.id is not None}
    by_name: dict[tuple[bool, str], list[int]] = {}
    for k, ref in enumerate(refs):
        for key in name_keys(ref.name or str(ref.id)):
            by_name.setdefault(key, []).append(k)

    def position(ref: ClassRef) -> int:
        if ref in exact:
            return exact[ref]
        if ref.name is None and ref.id in by_id:
            return by_id[ref.id]
        if ref.name in by_id:  # as "/m/01g317" is
            return by_id[ref.name]
        if ref.name is not None and (same := next(filter(None, map(by_name.get, name_keys(ref.name))), None)):
            same = [k for k in same if refs[k] in used] or same  # Roboflow's parent may share a class's name
            if len(same) > 1:
                raise InputError(
                    f"{results.path}: the ground truth has {len(same)} classes named {ref.name!r}, so a "
                    "name cannot tell them apart. Give the results the ground truth's category ids, or "
                    "rename the classes."
                )
            return same[0]
        refs.append(ref if ref.name is None else ClassRef(None, ref.name))
        return exact.setdefault(ref, len(refs) - 1)

    of_truth = np.array([position(ref) for ref in truth.classes], np.int32)
    of_results = np.array([position(ref) for ref in meant], np.int32)
    ids: list[Key] = [str(ref.name) if ref.id is None else ref.id for ref in refs]
    declared = np.array([listed is None or ref in listed for ref in refs], bool)
    classes = Classes(tuple(ids), tuple(ref.name or str(ref.id) for ref in refs), declared)
    return JoinedClasses(classes, of_truth, of_results, decision, int((of_results >= len(known)).sum()))


def name_keys(name: str) -> list[tuple[bool, str]]:
    """What two names of one class may share, strictest first."""
    return [(False, name), (True, loosely(name).replace("_", " "))]


def choose_classes(joins: Sequence[JoinedClasses], reading: Reading) -> JoinedClasses:
    """The join under which detections agree with the objects that they lie on."""
    if len(joins) == 1:
        return joins[0]
    sample = reading.sample()
    predicted, actual = sample.votes()
    agreement = np.array([(join.of_results[predicted] == join.of_truth[actual]).sum() for join in joins])
    best = joins[int(np.argmax(agreement))]
    right = best.of_results[predicted] == best.of_truth[actual]

    def holds_its_own(join: JoinedClasses) -> bool:
        """Judged on the votes where it differs from the best join."""
        agrees = join.of_results[predicted] == join.of_truth[actual]
        return join is best or bool(2 * (agrees & ~right).sum() >= (right & ~agrees).sum())

    close = list(filter(holds_its_own, joins))
    close = [join for join in close if join.strangers == min(other.strangers for other in close)]
    if len(close) > 1 and any(ref.name for ref in reading.results.images):
        # Ultralytics began to write file_name after it began to count classes from 1.
        close = [join for join in close if join.decision.endswith("from 1")] or close
    if len(close) > 1 and len(sample.image):  # with no image in common, `check` names the real cause
        raise InputError(
            f"{reading.results.path}: the overlaps do not decide whether {close[0].decision} or "
            f"{close[1].decision}. Give the number to subtract from them as `class_offset=`, or their names "
            "as `result_names=`."
        )
    return close[0]
