"""What a user does to a stack beside editing its template: move, forget, import, and restoring an old state."""

import json
import re
import shlex

from histories import outsiders
from histories.blocks import PUBLISHED
from histories.command_line import write_templates, writer_of
from histories.design import Thing
from histories.edits import MOST_OBJECTS
from histories.judge import require
from histories.terraform import KEYS

_DONE_ALREADY = re.compile("the stack has nothing at|there is nothing to recover")


def _address(design, thing, member):
    address = writer_of(design).addresses(thing)[""]
    if member is None:
        return address
    if design.language == "heat":
        return address.replace("group.", f"group.{member}.")
    return address.replace("module.group.", f"module.group[{json.dumps(KEYS[member] if design.has_keys else member)}].")


def replacement(history, design):
    """A server to give to --replace: its address, by its title."""
    servers = [(thing, member) for thing, member in design.instances() if thing.kind == "server"]
    if design.is_served or not servers:
        return {}
    thing, member = history.dice.choice(servers)
    title = design.title(thing.uid, member)
    return {title: _address(design, thing, member)} if title in history.judge.ids else {}


def _run(history, *words):
    """After a mishap the user repeats the command, which may then say that it has nothing left to do."""
    mishap = history.mishap(1) if history.chance(0.3) else None
    result = history.front.edit_state(*words, mishap=mishap)
    if mishap and mishap.story and not result.succeeded:
        history.judge.after_command(result)
        result = history.front.edit_state(*words)
        result = result._replace(succeeded=result.succeeded or bool(_DONE_ALREADY.search(result.text)))
    require(result, words[0])
    history.judge.after_command(result)


def _move(history, design):
    """Give a thing another name, and perhaps another home, with `move` or with `moved` blocks."""
    thing = history.dice.choice(list(design.things.values()))
    if thing.home == "group":
        return history.judge.design
    old = writer_of(design).addresses(thing)
    thing.label, thing.home = f"{thing.uid}_{design.number()}", history.dice.choice([thing.home, "", "base", "app"])
    if not design.is_valid():
        return history.judge.design
    pairs = [(old[part], new) for part, new in writer_of(design).addresses(thing).items()]
    if design.language == "terraform" and history.chance(0.6):
        design.moved += pairs
        return design
    for pair in pairs:
        _run(history, "move", *pair)
    history.judge.design = design
    return design


def _forget(history, design):
    """Let go of something that nothing uses. The second stack may then take it."""
    loose = [each for each in design.things.values() if each.home != "group" and not design.users_of(each.uid)]
    if not (loose := [each for each in loose if each.kind in ("volume", "image") and each.uid in history.judge.ids]):
        return history.judge.design
    if len(design.things) == 1:  # An empty design has nothing to edit.
        return history.judge.design
    thing = history.dice.choice(loose)
    _run(history, "forget", _address(design, thing, None))
    design.remove(thing.uid)
    id = history.judge.ids.pop(thing.uid)
    if thing.kind == "volume" and not history.judge.has_used_second_stack and history.chance(0.5):
        history.judge.has_used_second_stack = True
        taken = {"type": "OS::Cinder::Volume", "properties": {"size": history.judge.rows[id]["size"]}}
        outsiders.neighbour(history.machine, "import", "taken", id, taken=taken)
    history.judge.give_away(id)
    history.judge.look()
    history.judge.design = design
    return design


def _import(history, design):
    uid = f"volume{design.number()}"
    settings = {"size": 8, "type": None, "metadata": {}}
    thing = design.things[uid] = Thing("volume", uid, uid, history.dice.choice(["", "base", "app"]), settings)
    made = {"name": f"{uid}-a", "size": 8, "imageRef": PUBLISHED["cirros"]}
    id = history.cloud.call("POST", "/volumes", {"volume": made})["id"]
    history.machine.show_templates(design)
    _run(history, "import", _address(design, thing, None), id, write_templates(design), "--yes")
    history.judge.design, history.judge.ids[uid] = design, id
    return design


def _forget_and_import(history, design):
    """Let go of any object, in use or not, and take it back."""
    ids = history.judge.ids
    held = [(thing, member) for thing, member in design.instances() if design.title(thing.uid, member) in ids]
    held = [(thing, member) for thing, member in held if not thing.sort or thing.sort.is_importable]
    # A key pair is one user's, and to forget a generated one loses its private key.
    if not (held := [(thing, member) for thing, member in held if thing.kind != "key"]):
        return history.judge.design
    thing, member = history.dice.choice(held)
    parts = [
        history.judge.rows[id] for title, id in ids.items() if title.startswith(f"{design.title(thing.uid, member)}/")
    ]
    if any(row.get("status") == "available" for row in parts):  # Someone detached it, so no import would find it.
        return history.judge.design
    address = _address(design, thing, member)
    _run(history, "forget", address)
    _run(history, "import", address, ids[design.title(thing.uid, member)], write_templates(design), "--yes")
    history.judge.design = design
    return design


def _lose_volume(history, design):
    """Someone deletes a volume. No apply makes a blank one in its place until the user follows the hint."""
    judge = history.judge
    if not (
        loose := [each.uid for each in design.of("volume") if each.uid in judge.ids and not design.users_of(each.uid)]
    ):
        return judge.design
    history.machine.tell(f"# By hand: delete {(uid := history.dice.choice(loose))}")
    history.cloud.call("DELETE", f"/volumes/{judge.ids[uid]}")
    judge.look()
    result = history.run(design)
    assert uid not in judge.contents(design).ids, f"a lost volume is replaced unasked: {uid}"
    hint = re.search(r"`--replace ([^`]+)` makes a (blank one|new one from its)", result.text)
    assert hint, f"a lost volume is not reported: {uid}"
    require(history.run(design, None, {uid: shlex.split(hint[1])[0]}), "replacing a lost volume")
    history.conclude([design])
    return design


def catch_up(history, design):
    """With an old copy of the state, plan the template that was applied last, do as the plan says, and apply."""
    path = write_templates(design)
    for _ in range(MOST_OBJECTS):
        said = history.front.edit_state("plan", path).text
        if "`trueup recover " in said and "is behind" in said:
            _run(history, "recover", path, "--yes")
        elif gone := re.search(r"(?m)(\S+): \w+ \S+ has the mark of another|^  (\S+): .* has lost the stack's", said):
            _run(history, "forget", gone[1] or gone[2])
        else:
            break
    require(history.run(design), "the run with an old copy of the state")


def edit_state(history):
    """Returns the design to go on from."""
    design = history.judge.design
    edits = [_move, _move, _forget]
    if not design.is_served:
        edits += [_import, _forget_and_import, _forget_and_import, _lose_volume]
    return history.dice.choice(edits)(history, design.copy())
