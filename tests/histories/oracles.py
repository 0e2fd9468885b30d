"""The promises that every history must keep. Each reads the sandbox's contents, and of trueup only the plans it showed.

A failure's message is `PROMISE: PARTICULARS`, and the runner groups failures by the first part.
"""

import re

from histories.contents import mark_of, title_of
from histories.expectations import expected, identities
from histories.services import SORTS

_FOLLOWS_FROM_OTHERS = ("status", "updated_at", "updated", "revision_number", "attach_status", "_last")


def _sort_of(title):
    return re.sub(r"\d+(m\d)?|-.*", "", title)


def _holds_data(row, rows):
    if "body" in row:
        return SORTS[row["table"]].holds_data(row["body"]) and not (mark_of(row) and _is_duplicate(row, rows))
    if row["table"] == "keypairs":
        return row["public_key"].startswith("ssh-rsa")  # It was generated, so the state has the only private key.
    if row["table"] == "servers":
        is_usable = row["image"] and row["launched_at"]
    else:
        is_usable = row["table"] == "volumes" and row["status"] in ("available", "in-use")
    return is_usable and not _is_duplicate(row, rows)


def _is_duplicate(row, rows):
    """Nobody has used the second result of a create that was sent twice."""
    alike = (each for each in rows.values() if each["table"] == row["table"] and each is not row)
    return row.get("status") != "in-use" and any(mark_of(each) == mark_of(row) for each in alike)


def no_data_is_lost_without_consent(before, after, consented):
    for id, row in before.items():
        now = after.get(id, {})
        is_erased = not now or any(row.get(name) != now.get(name) for name in ("image", "public_key"))
        if is_erased and _holds_data(row, before):
            title = title_of(row, before)
            assert consented & {id, row["name"], title}, f"a {_sort_of(title)} is lost without consent: {title}"


def nothing_of_others_is_touched(others, after):
    for id, row in others.items():
        assert id in after, f"one of others' {row['table']} is deleted: {row.get('name')} {id}"
        if row != after[id]:
            changed = [name for name in row if row[name] != after[id][name] and name not in _FOLLOWS_FROM_OTHERS]
            assert not changed, f"one of others' {row['table']} is changed: {changed} of {row.get('name')} {id}"


def only_what_was_planned_is_deleted(before, after, steps, ignored):
    planned = {step.physical_id for step in steps if step.action == "delete"}
    planned |= {id.rpartition("/")[2] for id in planned}  # The id of a QoS rule starts with its policy's.
    addresses = ",".join(step.releases_address for step in steps)
    for id in before.keys() - after.keys():
        row, title = before[id], title_of(before[id], before)
        if (
            row["table"] == "security_group_rules"
            or row.get("device_owner", "").startswith("network:")
            or ("body" in row and id in ignored)
        ):
            continue  # These go with what they belong to.
        if "body" in row and SORTS[row["table"]].may_be_remade and "" in planned:
            continue  # A plan has no id for a link whose create was cut short.
        assert planned & {id, row.get("name")}, f"a {_sort_of(title)} is deleted, and no plan said so: {title}"
        assert row.get("floating_ip_address", "") in addresses, f"an address is given up unannounced: {title}"


def the_steps_that_ran_are_those_planned(rounds):
    for planned, done in rounds:
        odd = {step.id for step in planned} ^ {step.id for step in done}
        assert not odd, f"a round that succeeds runs other steps than it planned: {sorted(odd)}"


def only_announced_servers_are_interrupted(before, writes, steps):
    announced = {step.physical_id for step in steps if step.action == "delete"}
    interrupted = {step.interrupts.rpartition(".")[2].partition("_")[0] for step in steps}
    for request in writes:
        _, collection, id, part, *_ = [*request.path.split("/"), "", ""]
        is_detach = request.method == "DELETE" and part not in ("tags", "metadata")
        if collection == "servers" and id in before and id not in announced and (is_detach or part == "action"):
            uid = re.match(r"[a-z]+\d*", before[id]["name"])[0]
            assert uid in interrupted, f"a server is interrupted unannounced: {uid} by {request} {request.body}"


def _same_titles(have, want, extra, missing):
    for title in sorted(have.keys() ^ want.keys()):
        raise AssertionError(f"{extra if title in have else missing} {_sort_of(title)}: {title}")


def the_cloud_matches(design, contents, excused):
    """`excused` has each title and fact that an outsider changed, and that trueup should leave alone."""
    objects = expected(design)
    _same_titles(contents.facts, objects, "the cloud has a leaked", "the cloud lacks a")
    for title, facts in objects.items():
        for name, wanted in facts.items():
            have = contents.facts[title][name]
            is_rounded = name == "size" and title.startswith(("volume", "server"))
            is_right = wanted <= have < wanted + 8 if is_rounded else have == wanted
            problem = f"the {name} of a {_sort_of(title)} is not the template's: {title} has {have}, not {wanted}"
            assert is_right or (title, name) in excused, problem


def nothing_is_replaced_without_cause(designs, old_ids, new_ids, replaced):
    """`designs` are all that were applied, in full or not, from the one that `old_ids` are of."""
    first, *later = map(identities, designs)
    for title in old_ids.keys() & first.keys():
        if title in replaced:
            assert old_ids[title] != new_ids.get(title), f"a replacement is forgotten: {title}"
        elif all(each.get(title, "gone") == first[title] for each in later):
            assert old_ids[title] == new_ids.get(title), f"a {_sort_of(title)} is replaced without cause: {title}"


def interrupted_equals_clean(interrupted, clean, excused):
    _same_titles(interrupted.facts, clean.facts, "only the interrupted run has a", "only the clean run has a")
    for title, facts in clean.facts.items():
        for name in facts.keys() | interrupted.facts[title].keys():
            have, wanted = interrupted.facts[title].get(name), facts.get(name)
            problem = f"the {name} of a {_sort_of(title)} differs from a clean run's: {title} has {have}, not {wanted}"
            assert have == wanted or (title, name) in excused, problem
