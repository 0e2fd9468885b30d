"""What a restore does to a new volume. This passes on the sandbox and on a real cloud."""

import pytest

pytestmark = pytest.mark.lab


@pytest.mark.parametrize(("name", "texts"), [("new", ["new", "ours"]), (None, ["old", "theirs"])])
def test_a_restore_replaces_the_metadata_and_spares_the_texts_of_a_named_volume(backed_up, stage, name, texts):
    backup = backed_up(stage.volume(name="old", description="theirs", metadata={"a": "1"}))
    volume = stage.get(f"/volumes/{stage.volume(backup_id=backup, name=name, description='ours', metadata={'b': '2'})}")
    assert volume["metadata"] == {"a": "1", "src_backup_id": backup}
    assert [volume["name"], volume["description"]] == texts
