"""Roster files, good and bad."""

import pickle

import pytest
from arenas import DUMMY, write_roster

from majorrl_envs import InputError
from majorrl_envs.arena.roster import BUILT_IN, read_roster
from majorrl_envs.registry import find

PET = {"hits": 1, "speed": 1, "lifetime": 1}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"health": -5}, "character 'dummy', health is -5: input should be greater than or equal to 1"),
        ({"health": "lots"}, "character 'dummy', health is 'lots': input should be a valid integer"),
        ({"speed": True}, "speed is True"),
        ({"helth": 5}, "character 'dummy': unknown field 'helth'. Did you mean 'health'?"),
        ({"grab": {"reach": 9, "dammage": 5}}, "character 'dummy', grab: unknown field 'dammage'"),
        ({"grab": None}, "character 'dummy', grab is None: it must hold `key: value` entries"),
        ({"attack": [{"reach": 9}, {"reach": 9, "stun": 99}]}, "character 'dummy', attack.2.stun is 99"),
        ({"attack": []}, "character 'dummy', attack: list should have at least 1 item"),
        ({"skill_1": {"kind": "shot", "reach": 9}}, "character 'dummy', skill_1: a shot needs `speed`"),
        ({"skill_1": {"kind": "boon", "damage": 9}}, "`damage` does nothing in a boon"),
        ({"skill_1": {"kind": "lazer"}}, "skill_1.kind is 'lazer': input should be 'strike'"),
        ({"skill_1": {"reach": 9, "inflicts": {"burn": 3}}}, "skill_1.inflicts: the name 'burn' will not do"),
        ({"skill_1": {"kind": "summon", "companion": PET}}, "skill_1.companion.attack is missing"),
        ({"skill_1": {"kind": "summon", "companion": PET | {"attack": DUMMY["grab"]}}}, "not a grab"),
        ({"scroll": {"kind": "boon", "mana": 101}}, "scroll 'one', mana is 101"),
        ({"colour": "red"}, "colour is 'red'"),
    ],
)
def test_a_fault_is_named_with_its_character_field_and_cause(tmp_path, changes, message):
    path = write_roster(tmp_path, **changes)
    with pytest.raises(InputError) as caught:
        find("arena", {"roster": path}).spec()
    assert str(caught.value).startswith(f"{path}: ")
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "characters is missing"),
        ("- rusher", "must hold `key: value` lines"),
        ("characters: {a: 1, a: 2}", "line 1 is not valid YAML: found duplicate key"),
        ("characters: {7: {}}", "characters: the name 7 will not do"),
        ("fighters: {}", "unknown field 'fighters'"),
    ],
)
def test_a_file_that_is_no_roster_is_refused(tmp_path, text, message):
    (tmp_path / "r.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_roster(tmp_path / "r.yaml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_alike(tmp_path, encoding):
    (tmp_path / "r.yaml").write_text(BUILT_IN.read_text(), encoding, newline="\r\n")
    assert read_roster(tmp_path / "r.yaml") == read_roster(BUILT_IN)


def test_the_standard_form_reads_back_as_itself(tmp_path):
    (tmp_path / "r.yaml").write_text(find("arena", {}).data_files()["roster"])
    assert read_roster(tmp_path / "r.yaml") == read_roster(BUILT_IN)


def test_the_roster_travels_with_its_task(tmp_path):
    task = find("arena", {"roster": write_roster(tmp_path)})
    task.spec()
    (tmp_path / "roster.yaml").unlink()
    assert pickle.loads(pickle.dumps(task)).build(1).spec.groups["character"] == ("dummy",)
