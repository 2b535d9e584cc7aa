"""Choosing what a source leaves out."""

from collections import Counter
from pathlib import Path, PurePosixPath

import streamlit as st

from pages.widgets.plain import as_label, aside, notice
from rejoinder.notes import Source
from rejoinder.notes.exclusions import Contents, describe_count

MAX_FOLDERS = 60  # the nearest to the top; a deeper one can be typed


def choose_exclusions(source: Source) -> tuple[Source, int]:
    """The source as it is ticked and typed, not yet saved, and how many notes it would keep."""
    contents, key = Contents(Path(source.path)), f"{source.id}-{hash(tuple(source.exclude))}"
    sizes = _sizes(contents.notes)
    folders = sorted(sorted(sizes, key=lambda f: len(f.parts))[:MAX_FOLDERS], key=_as_a_tree)
    ticks = {f"/{folder}/": folder for folder in folders}
    if folders:
        aside("Tick the folders to leave out. Each has its number of notes.")
    tree = st.container(height=300 if len(folders) > 9 else "content", gap="xxsmall", border=False)
    typed = st.text_area(
        "Other names or patterns to leave out, one on each line",
        "\n".join(line for line in source.exclude if line not in ticks),
        placeholder="Diary\n*.pdf",
        key=f"typed-{key}",
    )
    bare = source.model_copy(update={"exclude": [], "literal": []})
    chosen = contents.excluding(bare, typed.splitlines())
    counts, rest = contents.left_out(chosen), _sizes(contents.kept(chosen))
    ticked: list[PurePosixPath] = []
    with tree:
        for line, folder in ticks.items():
            if any(map(folder.is_relative_to, ticked)):
                continue
            label = as_label(f"{folder} ({sizes[folder]:,})")
            if not rest[folder] and line not in source.exclude:
                st.checkbox(label, True, key=f"covered-{key}-{line}", disabled=True)
            elif st.checkbox(label, line in source.exclude, key=f"tick-{key}-{line}"):
                ticked.append(folder)
    show_counts(counts)
    chosen = contents.excluding(chosen, [f"/{folder}/" for folder in ticked])
    return chosen, len(contents.kept(chosen))


def has_folders(source: Source) -> bool:
    return any("/" in name for name in Contents(Path(source.path)).notes)


def show_counts(counts: dict[str, int]) -> None:
    if found := [describe_count(line, count) for line, count in counts.items() if count]:
        aside("\n".join(found))
    if idle := [describe_count(line, count) for line, count in counts.items() if not count]:
        notice("\n".join(idle), "warning")


def _sizes(notes: list[str]) -> Counter[PurePosixPath]:
    shown = (PurePosixPath(name) for name in notes if name.encode(errors="ignore").decode() == name)
    return Counter(folder for note in shown for folder in note.parents[:-1])


def _as_a_tree(folder: PurePosixPath) -> list[str]:
    return [part.casefold() for part in folder.parts]
