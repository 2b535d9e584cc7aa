"""Programs that write to a data folder, and print a line of JSON for each write that returned."""

import json
import os
import random
import signal
import sys
import time
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from rejoinder import RejoinderError
from rejoinder.desk import open_desk

AT_ONCE = 4


def write(desk, name, chance):
    """One of each kind, in turn."""
    profile, text = desk.profiles.find().id, f"{name} " * chance.randint(1, 400)
    post = desk.inbox.paste(profile, text).id
    yield "post", post, text.strip()
    draft = desk.drafts.write(post, "First words.").id
    desk.drafts.edit(draft, text[:200])
    yield "draft", draft, text[:200]
    yield "note", desk.notebook.create(profile, name, text), text
    desk.configuration.save_account_secrets(name, {"token": name})
    yield "secret", name, name


def read(desk, kind, key):
    return {
        "post": lambda: desk.inbox.get(key).text,
        "draft": lambda: desk.drafts.get(key).text,
        "note": lambda: desk.notebook.read(desk.profiles.find().id, key),
        "secret": lambda: desk.configuration.account_secrets(key)["token"],
    }[kind]()


def say(*values):
    os.write(1, f"{json.dumps(values)}\n".encode())  # in one piece, whoever else writes


def be_killed(kills):
    """Forked, so that the kills fall among the writes and not among the imports."""
    chance, running = random.Random(1), []
    with TemporaryDirectory() as elsewhere:  # nor among the patterns that a first draft compiles
        list(write(desk := open_desk(elsewhere), "rehearsal", chance))
        desk.database.close()
    for number in range(kills + AT_ONCE):
        if len(running) == AT_ONCE or (number >= kills and running):
            time.sleep(chance.uniform(0, 0.06))
            os.kill(victim := running.pop(chance.randrange(len(running))), signal.SIGKILL)
            say("ended", os.waitstatus_to_exitcode(os.waitpid(victim, 0)[1]), "")
        if number < kills:
            if not (child := os.fork()):
                desk = open_desk()
                for turn in count():
                    for written in write(desk, f"w{number}t{turn}", chance):
                        say(*written)
            running.append(child)


def run_out_of_space(disk):
    """On a disk of its own, which ends with the process, so it also does the reading."""
    desk, chance, acknowledged, errors = open_desk(), random.Random(1), [], set()
    (ballast := disk / "ballast").write_bytes(bytes(3 * 2**20))
    for turn in range(150):
        try:
            acknowledged.extend(write(desk, f"t{turn}", chance))
        except RejoinderError as error:
            errors.add(str(error))
            os.truncate(ballast, ballast.stat().st_size - chance.randrange(20_000))
    try:
        desk.archive.export(disk / "all.jsonl")
    except RejoinderError as error:
        errors.add(str(error))
    ballast.unlink()
    acknowledged.extend(write(desk := open_desk(), "afterwards", chance))
    lost = [key for kind, key, text in acknowledged if read(desk, kind, key) != text]
    say(
        len(acknowledged),
        lost,
        sorted(errors),
        desk.database.damage(),
        [*map(str, disk.rglob("*.partial"))],
    )


if __name__ == "__main__":
    be_killed(int(sys.argv[2])) if sys.argv[1] == "kill" else run_out_of_space(Path(sys.argv[2]))
