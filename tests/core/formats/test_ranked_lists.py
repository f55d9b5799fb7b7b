"""A ranked list, however it is written, gives its own detections in their own order, or says why not."""

import random
import re

import pytest

import aplens
from aplens import InputError
from aplens.formats.ranked_list import is_ranking
from tests.simulate import in_memory

WORDS = [("TP", "FP"), ("tp", "fp"), ("1", "0"), ("True", "False"), ("right", "wrong"), ("✓", "✗")]


def load(text):
    return aplens.load(in_memory("list.csv", text), objects=60)


def verdicts(text):
    tp = [0, *aplens.evaluate(load(text), "voc2012").curve("object").tp]
    return "".join("FT"[tp[k + 1] - tp[k]] for k in range(len(tp) - 1))


def written(rng, known, typo_at=None):
    """One of many ways to write the list, and the line on which each rank stands."""
    yes, no = rng.choice(WORDS)
    columns = rng.choice(["v", "sv", "vs", "rv", "rsv", "rvs", "srv"])
    separator = rng.choice([",", ", ", ";", "\t", " ", " | "])
    has_header = rng.random() < 0.4
    mark = rng.choice(["", ".", ")"]) if columns[0] == "r" and not has_header else ""
    decimal = "." if "," in separator else rng.choice(".,")
    scores = sorted(rng.sample(range(1, 100), len(known)), reverse=True)
    ranks = list(range(len(known)))
    if "s" in columns or mark or (has_header and "r" in columns):
        rng.shuffle(ranks)
    lines = rng.choice(
        [[], [], ["My detections for the dog class"], ["# from the lecture", ""], ["Results:"]]
    )
    if has_header:
        names = {"v": rng.choice(["correct", "Verdict", "TP/FP"]), "s": "Score", "r": "rank"}
        lines.append(separator.join(names[column] for column in columns))
    line_of = {}
    for rank in ranks:
        cells = {
            "v": "TO" if rank == typo_at else yes if known[rank] == "T" else no,
            "s": f"0{decimal}{scores[rank]:02}",
            "r": f"{rank + 1}{mark}",
        }
        lines.append(separator.join(cells[column] for column in columns))
        line_of[rank] = len(lines)
        lines += [""] * (rng.random() < 0.1)
    return rng.choice(["\n", "\r\n"]).join(lines) + rng.choice(["", "\n"]), line_of


def test_a_known_list_written_in_many_ways():
    rng = random.Random(0)
    for _ in range(500):
        known = "".join(rng.choices("TF", k=rng.choice([3, 4, 6, 12, 40])))
        text, _ = written(rng, known)
        assert verdicts(text) == known, text


def test_a_typo_in_any_row_is_named_with_its_line():
    rng = random.Random(1)
    for _ in range(500):
        known = "".join(rng.choices("TF", k=rng.choice([3, 4, 6, 12])))
        rank = rng.randrange(len(known))
        text, line_of = written(rng, known, typo_at=rank)
        with pytest.raises(InputError, match=rf"line {line_of[rank]}\b.*'TO' is neither"):
            load(text)


@pytest.mark.parametrize(
    "text",
    [
        "0.9,TP\n0.8,FP\n0.7,FP",
        "TP, FP, FP.",
        "TP FP\nFP",
        "1,0\n0",
        "TP 0 no",
        "[1, 0, 0]",
        "[1. 0. 0.]",
        "1.0\n0.0\n0.0",
        "- TP\n- FP\n- FP",
        "1. TP 2. FP 3. FP",
        "1.TP\n1.FP\n1.FP",
        "1 - TP\n2 - FP\n3 - FP",
        "#1: TP\n#2: FP\n#3: FP",
        "0,1\n1,0\n2,0",
        "0.8 FP, 0.9 TP, 0.1 FP",
        "[(0.8, False), (0.9, True), (0.1, False)]",
        "50 FP\n90 TP\n10 FP",
        "50% FP\n90% TP\n10% FP",
        "-2.5,FP\n1e-3,TP\n-7,FP",
        '"0,8",FP\n"0,9",TP\n"0,1",FP',
        "1.0,1\n1.0,0\n1.0,0",
        "1,0;TP\n0,0;FP\n0,0;FP",
        "correct\n1\n0\n0",
        "correct\nwrong\nwrong",
        "correct\nright\nwrong\nwrong",
        "TP,FP\n1,0\n0,1\n0,1",
        "image,correct\na,correct\nb,wrong\nc,wrong",
        "score,result\n1,FP\n2,FP\n3,TP",
        "rank,score,correct\n2,0.5,FP\n1,0.5,TP\n3,0.5,FP",
        "image,rank,score,tp\na,1,0.5,0\na,2,0.4,0\nb,1,0.9,1",
        "| Score | TP or FP |\n|---|---|\n| 88% | FP |\n| 95% | TP |\n| 7% | FP |",
        "Exercise 1\n1 0 0",
        "```csv\nscore,correct\n0.9,1\n0.5,0\n0.1,0\n```",
    ],
)
def test_forms_that_people_type(text):
    assert verdicts(text) == "TFF"


@pytest.mark.parametrize(
    ("text", "known"), [("", ""), ("TP", "T"), ("1,FP", "F"), ("1. 0", "F"), ("1 0", "TF")]
)
def test_the_shortest_lists(text, known):
    assert verdicts(text) == known


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("TP, FP, TO", "line 1, item 3: 'TO' is neither"),
        ("TP FP\nTP TO", "line 2, item 2: 'TO' is neither"),
        ("1 0 2", "item 3: '2' is neither"),
        ("Ture\nFalse\nTrue", "line 1: 'Ture' is neither"),
        ("0.9,Ture\n0.8,False", "line 1: 'Ture' is neither"),
        ("My list: TP FP\nTP", "line 1, item 1: 'My' is neither"),
        ("0.9,**TP**\n0.8,FP", "line 1: '**TP**' is neither"),
        ("0.9,not sure\n0.8,FP\n0.7,FP", "line 1: '0.9,not sure' does not fit"),
        ("#N/A,TP\n0.8,FP\n0.7,FP", "line 1: '#N/A' is not a number"),
        ("a,TP\nb,FP", "'a' is neither"),
        ("TP\n-\nFP", "line 2: '-' is neither"),
        ("0.9,TP\nFP\n0.7,TP", "line 2: 'FP' does not fit"),
        ("0.9,TP\n0.8x,FP\n0.7,TP", "line 2: '0.8x' is not a number"),
        ("0.9,TP\nscore,correct\n0.7,TP", "line 2: "),
        ("score,correct\nnan,TP", "line 2: 'nan' is not a number"),
        ("2,TP\n1,FP\n3,TP", "could be ranks, lowest first, or scores"),
        ("1. TP\n2. FP\n4. TP", "line 3: it has rank 4, but no line has rank 3"),
        ("1,0.5,TP\n2,0.9,FP", "line 2: rank 2 has a higher score than rank 1"),
        ("0,9,TP\n0,85,FP", "decimal commas"),
        ("0,9\n0,8", "a score without a verdict"),
    ],
)
def test_what_cannot_be_read_names_its_cause(text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        load(text)


def test_the_order_and_the_titles_are_accounted_for():
    data = load("My dog detector\n0.5,FP\n# checked twice\n0.9,TP")
    assert "ordered by score" in data.describe()
    [titles] = data.origin.account.left_out
    assert [example[-6:] for example in titles.examples] == ["line 1", "line 3"]


@pytest.mark.parametrize(
    "text",
    [
        "score,correct\n0.9,1",
        "0.9,TP\n0.8,FP",
        "0.9 1\n0.8 0",
        "TP FP TP",
        "TP TP FP TO",
        "1. TP\n2. FP\n3. TP",
        "1\n0\n1",
        "1,0,1,1,0",
        "1 0 " * 10,
        ("0.123,FP\n" * 3000)[:20_000],
    ],
    ids=lambda text: text[:20],
)
def test_a_list_given_alone_asks_for_its_objects(text):
    with pytest.raises(InputError, match="needs the number of objects"):
        aplens.load(in_memory("list.txt", text))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "0 0.5 0.5 0.2 0.2\n1 0.5 0.5 1 1",
        "0 0 0 1 1",
        "0 0 0 1 0 1 1 0 1",
        "right 10 10 50 50\nright 0.9 20 20 60 60",
        "left\nright\nstop",
        "right\nwrong",
        "0: yes\n1: no",
        "no entry\nno parking\nno stopping",
        "0\n1",
        "0\n1\n2\n3",
        "000005\n000007",
        "000005 1\n000007 0\n000009 1",
        "a.jpg,640,480",
        "filename,label\na.jpg,1",
        '{"crowd": true, "difficult": true}',
        "filename,class,left,top,right,bottom",
    ],
)
def test_other_files_are_not_taken_for_one(text):
    assert not is_ranking(text)
