"""Rewrites the tables of docs/protocols.md from the code: `python -m docs.generate`."""

import re
from pathlib import Path

from aplens import PRESETS, RULES, Protocol
from aplens.protocols import describe
from aplens.protocols.tools import AMBIGUOUS, TOOLS

PAGE = Path(__file__).with_name("protocols.md")


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def rules_table():
    def values(name):
        return "; ".join(
            f"`{value}` {words}" if value != words else f"`{value}`"
            for value, words in RULES[name].choices.items()
        )

    rows = (
        [rule.stage, f"**{rule.title}** `{name}`", rule.sentence, values(name)]
        for name, rule in RULES.items()
    )
    return table(["Stage", "Rule", "Meaning", "Values"], rows)


def presets_table():
    """Each preset is given as the earlier one that it is nearest to, and what differs."""
    earlier, rows = {"Protocol()": Protocol()}, []
    for name, preset in PRESETS.items():
        rules = preset.protocol
        base = min(earlier, key=lambda other: len(earlier[other].differences(rules)))
        changes = "; ".join(
            f"{RULES[r].title}: {describe(r, getattr(rules, r))}" for r in earlier[base].differences(rules)
        )
        missing = [
            preset.not_reproduced,
            "its unstable order of equal scores" if preset.sorts_unstably else "",
        ]
        rows.append(
            [
                f"`{name}`" if preset.listed else f"`{name}` (by name only)",
                preset.title,
                f"`{base}`",
                changes or "nothing",
                preset.checked_against,
                "yes" if preset.was_run else "no",
                "; ".join(filter(None, missing)),
            ]
        )
        earlier[name] = rules
    return table(["Preset", "Title", "Like", "Except", "Checked against", "Run", "Not reproduced"], rows)


def quoted(names):
    return ", ".join(f"`{name}`" for name in names)


def names_table():
    """A line for each run of versions. A preset that has no other name and no such runs needs none."""
    rows = []
    for tool in TOOLS:
        first, *later = tool.releases
        if not later and tool.names == (first.preset,):
            continue
        for release in tool.releases:
            preset = PRESETS[release.preset]
            as_preset = (preset.checked_against, "") if preset.was_run else ("", preset.checked_against)
            ran, read = (release.ran, release.read) if release.ran or release.read else as_preset
            versions = (
                f"from {release.since}"
                if release is not first
                else f"before {later[0].since}"
                if later
                else "all"
            )
            names = quoted(tool.names) if release is first else ""
            rows.append(
                [
                    names,
                    versions if tool.has_versions else "",
                    f"`{release.preset}`",
                    ran,
                    read,
                    release.differs,
                ]
            )
    return table(
        ["Names", "Versions", "Preset", "Run", "Only read", "Only the nearest, since the tool"], rows
    )


def ambiguous_table():
    alike = {}
    for name, meanings in AMBIGUOUS.items():
        alike.setdefault(meanings, []).append(name)
    return table(
        ["Refused", "Name one of"], ([quoted(names), quoted(meanings)] for meanings, names in alike.items())
    )


def geometries_table():
    """The presets of each geometry, grouped by the rules that they change for it."""
    rows = []
    for geometry in ("masks", "keypoints", "oriented"):
        alike = {}
        for name, preset in PRESETS.items():
            if (changes := preset.geometries.get(geometry)) is not None:
                words = "; ".join(f"{RULES[r].title}: {describe(r, value)}" for r, value in changes.items())
                alike.setdefault(words or "nothing", []).append(f"`{name}`")
        rows += [[geometry, ", ".join(names), words] for words, names in alike.items()]
    return table(["Geometry", "Presets", "What differs from the table above"], rows)


def defaults():
    return (
        "; ".join(
            f"{rule.title}: {describe(name, getattr(Protocol(), name))}" for name, rule in RULES.items()
        )
        + ".\n"
    )


def generated(page):
    parts = {
        "rules": rules_table,
        "presets": presets_table,
        "names": names_table,
        "ambiguous": ambiguous_table,
        "geometries": geometries_table,
        "defaults": defaults,
    }
    return re.sub(
        r"(<!-- (\w+) -->\n).*?(<!-- end -->)",
        lambda m: f"{m[1]}\n{parts[m[2]]()}\n{m[3]}",
        page,
        flags=re.DOTALL,
    )


if __name__ == "__main__":
    PAGE.write_text(generated(PAGE.read_text("utf-8")), "utf-8")
