import copy
import pickle
import shutil
import subprocess
import sys
import threading
from functools import partial
from hashlib import sha256
from pathlib import Path

import cloudpickle
import numpy as np
import pytest

from majorrl_envs import sources
from majorrl_envs.code import LIVE, Factory, is_reference
from majorrl_envs.errors import InputError

PLAIN = "def make(): return {!r}"
HELPED = "import helper\ndef make(): return helper.VALUE"
LOAD = "import pickle, sys; print(*(factory.load()() for factory in pickle.load(sys.stdin.buffer)))"


@pytest.fixture(autouse=True)
def private_imports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = set(sources.CLAIMS)
    yield
    for name in set(sources.CLAIMS) - before:
        sources.forget(name)


def write(files):
    for path, text in files.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)


def python(*words, stdin=b""):
    """Runs a fresh interpreter that, like a console script, has no current directory on its path."""
    done = subprocess.run([sys.executable, "-P", *words], input=stdin, capture_output=True, cwd="/")
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def results_elsewhere(pickled):
    return python("-c", LOAD, stdin=pickled).decode().split()


def test_references_are_told_from_task_names():
    references = ["env.py:make", "~/my envs/a:b.py:Env.make", "a.b:c", "gym/env.py:make", "env.py"]
    others = ["drones/flock", "arena", "gym/CartPole-v1", "gym/package:Env", "a.b:", f"{LIVE}make"]
    assert list(filter(is_reference, references + others)) == references


def test_naming_imports_nothing(tmp_path, monkeypatch):
    write({"my envs/a:b.py": "raise SystemExit", "kit/__init__.py": "raise SystemExit", "kit/env.py": ""})
    monkeypatch.setenv("HOME", str(tmp_path))
    factory = Factory.of("~/my envs/a:b.py:Env.create")
    assert (factory.name, factory.label) == (f"{tmp_path}/my envs/a:b.py:Env.create", "create")
    assert Factory.of(factory) is factory
    assert Factory.of("kit.env:make").name == f"{tmp_path}/kit/env.py:make"
    assert pickle.loads(pickle.dumps(factory)).name == factory.name


def test_installed_code_is_named_by_its_module():
    factory = pickle.loads(pickle.dumps(Factory.of(shutil.which)))
    assert (factory.name, factory.load(), factory.fingerprint()) == ("shutil:which", shutil.which, {})
    assert Factory.of("numpy.linalg:norm").name == "numpy.linalg:norm"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("env.py", "as in env.py:factory"),
        ("env.py:", "not of the form"),
        ("drones/flock", "not of the form"),
        ("emv.py:make", "no file .*emv.py. Did you mean 'env.py'"),
        ("env.py:maek", "Did you mean 'make'"),
        ("env.py:SIZE", "of type int"),
        ("empty.py:make", "no 'make' in it"),
        ("no_such.module:make", "no module 'no_such.module'"),
        ("json.nothing:make", "no module 'json.nothing'"),
        (f"{LIVE}make", "trained from Python .* Pass it again"),
        (3, "Expected a callable"),
    ],
)
def test_bad_input_gets_one_line(source, message):
    write({"env.py": "SIZE = 3\ndef make(): pass", "empty.py": ""})
    with pytest.raises(InputError, match=message) as caught:
        Factory.of(source).load()
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("reference", ["env.py:make", "env:make"])
@pytest.mark.parametrize(
    ("text", "kind"),
    [("import no_such_module", ModuleNotFoundError), ("None.x", AttributeError), ("def (", SyntaxError)],
)
def test_the_users_own_errors_pass_untouched(reference, text, kind):
    write({"env.py": text})
    with pytest.raises(kind):
        Factory.of(reference).load()
    write({"env.py": PLAIN.format("mended")})
    assert Factory.of(reference).load()() == "mended"


@pytest.mark.parametrize("stem", ["env", "random", "wave", "numpy", "pettingzoo", "my-env.v2", "__main__"])
def test_files_of_any_name_neither_collide_nor_shadow(stem):
    text = "import dataclasses, random, wave\nwave.open, random.seed\n"
    text += "@dataclasses.dataclass\nclass Thing:\n    folder: 'str' = {!r}"
    write({f"{folder}/{stem}.py": text.format(folder) for folder in "ab"})
    things = [Factory.of(f"{folder}/{stem}.py:Thing").load()() for folder in "aba"]
    assert [thing.folder for thing in things] == list("aba")
    assert pickle.loads(pickle.dumps(things)) == things
    assert type(things[0]) is type(things[2])
    assert sys.modules["numpy"] is np


def test_each_folder_gets_its_own_neighbours():
    for folder in "ab":
        write({f"{folder}/env.py": HELPED, f"{folder}/helper.py": f"VALUE = {folder!r}"})
    assert [Factory.of(f"{folder}/env.py:make").load()() for folder in "aba"] == list("aba")


@pytest.mark.parametrize("order", [("env", "encoder"), ("encoder", "env")])
def test_a_file_runs_once_however_it_is_reached(order, capsys):
    write({"other/env.py": PLAIN.format(0), "env.py": "print('ran')\n" + PLAIN.format(1)})
    write({"encoder.py": "from env import make"})
    Factory.of("other/env.py:make").load()
    references = [*(f"{stem}.py:make" for stem in order), "env:make", "./env.py:make"]
    assert len({Factory.of(reference).load() for reference in references}) == 1
    assert capsys.readouterr().out == "ran\n"


def test_an_edit_is_seen_by_new_factories_only():
    write({"env.py": HELPED, "loss.py": HELPED, "helper.py": "VALUE = 1"})
    old = Factory.of("env.py:make")
    assert old.load()() == Factory.of("loss.py:make").load()() == 1
    before = old.fingerprint()
    write({"helper.py": "VALUE = 2"})
    assert [Factory.of(name).load()() for name in ("env.py:make", "loss.py:make")] == [2, 2]
    assert (old.load()(), old.fingerprint()) == (1, before)


def test_the_fingerprint_covers_the_files_used_wherever_they_lie():
    files = {
        "kit/__init__.py": "",
        "kit/env.py": "import numpy\nfrom . import maps\ndef make():\n    from lazy import x",
        "kit/maps.py": "from .env import *",
        "lazy.py": "x = 1",
    }
    expected = {path: sha256(text.encode()).hexdigest() for path, text in files.items()}
    for folder in "ab":
        write({f"{folder}/{path}": text for path, text in files.items()})
        write({f"{folder}/kit/unused.py": PLAIN.format(folder)})
        Factory.of(f"{folder}/kit/unused.py:make").load()
        assert Factory.of(f"{folder}/kit/env.py:make").fingerprint() == expected


def test_names_load_again_from_any_directory():
    write({"worlds/maze.py": "from worlds.size import N\nfrom . import size\ndef make(): return N"})
    write({"worlds/size.py": "N = 7", "worlds/random.py": PLAIN.format(8)})
    by_module = Factory.of("worlds.maze:make")
    by_callable = Factory.of(by_module.load())
    assert by_callable.name == by_module.name == Factory.of(by_module.name).name
    names = [by_module.name, Factory.of(Factory.of("worlds/random.py:make").load()).name]
    script = f"from majorrl_envs.code import Factory; print(*(Factory.of(n).load()() for n in {names}))"
    assert python("-c", script).split() == [b"7", b"8"]


@pytest.mark.parametrize("pickler", [pickle, cloudpickle])
def test_a_pickle_loads_where_the_folder_is_missing(pickler):
    write(
        {
            "a/env.py": HELPED,
            "a/helper.py": "import importlib\nVALUE = importlib.import_module('maps.small').VALUE",
            "a/maps/small.py": "VALUE = 'imported'",
            "a/late.py": "def make(): return __import__('unseen').VALUE",
            "a/unseen.py": "VALUE = 'neighbour'",
            "a/live.py": "import helper\ndef wrap(): return lambda: helper.VALUE + lazy()\n"
            "def lazy():\n    import unseen\n    return unseen.VALUE",
            "a/huge.py": "#" * 2 * sources.SPARE_BYTES,
            "b/my-kit/__init__.py": "from .env import make",
            "b/my-kit/env.py": "from .parts import helper\ndef make(): return helper.VALUE",
            "b/my-kit/parts/helper.py": "VALUE = 'relative'",
        }
    )
    factories = [Factory.of(f"{file}.py:make") for file in ("a/env", "a/late", "b/my-kit/__init__")]
    factories += [Factory.of(factories[0].load()), Factory.of(Factory.of("a/live.py:wrap").load()())]
    pickled = pickler.dumps(factories)
    for name in ("maps", "unseen"):
        sources.forget(name)
    for folder in "ab":
        shutil.rmtree(folder)
    assert len(pickled) < 20_000
    forwarded = pickler.dumps(pickle.loads(pickled))
    assert results_elsewhere(forwarded) == [
        "imported",
        "neighbour",
        "relative",
        "imported",
        "importedneighbour",
    ]


def test_workers_run_the_code_as_it_was_and_find_its_data(tmp_path):
    text = "from pathlib import Path\ndef make(): return Path(__file__).with_name('map.txt').read_text()"
    write({"a/env.py": text, "a/map.txt": "maze", "b/env.py": "def make(): return __file__"})
    factories = [Factory.of("a/env.py:make"), Factory.of("b/env.py:make")]
    factories[0].load()
    write({"a/env.py": PLAIN.format("edited")})
    assert results_elsewhere(pickle.dumps(factories)) == ["maze", f"{tmp_path}/b/env.py"]
    assert Path("a/map.txt").exists()


def test_a_scripts_callables_travel_under_stable_names(tmp_path, monkeypatch):
    script = """
import functools, pickle, sys
sys.path.insert(0, sys.argv[1])
from helper import double
from majorrl_envs.code import Factory
def make(size=1, **_): return double(size)
class Maker:
    def __call__(self): return double(4)
tagged = functools.partial(make, 3, tags={"x", "y", "z"}, thing=object())
factories = [Factory.of(one) for one in (make, lambda: double(2), tagged, Maker())]
sys.stdout.buffer.write(pickle.dumps(([one.fingerprint() for one in factories], pickle.dumps(factories))))
"""
    write({"a/helper.py": "def double(x): return 2 * x"})
    outputs = []
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        outputs.append(pickle.loads(python("-c", script, tmp_path / "a")))
    shutil.rmtree("a")
    (prints, pickled), (again, _) = outputs
    assert prints == again
    names = ["make", "<lambda>", "make(3, tags={'x', 'y', 'z'}, thing=object)", "Maker"]
    assert [name for one in prints for name in one] == [LIVE + name for name in names]
    assert results_elsewhere(pickled) == ["2", "4", "6", "8"]


def test_partials_differ_by_their_data():
    values = [1, 2, "1", [1, 2], {"a": 1}, {"a": 2}, np.arange(2000), np.arange(2000) % 1999, Path("a.b")]
    factories = [Factory.of(partial(write, files=value)) for value in values]
    assert len({factory.name for factory in factories}) == len(values)
    assert {factory.label for factory in factories} == {"write"}


def test_an_unpicklable_callable_fails_only_when_pickled():
    lock = threading.Lock()
    function = lambda: lock  # noqa: E731
    factory = copy.deepcopy(Factory.of(function))
    assert (factory.load(), factory.label) == (function, "lambda")
    assert list(factory.fingerprint()) == [factory.name]
    with pytest.raises(InputError, match=r"cannot be sent to workers .*lock"):
        pickle.dumps(factory)
    assert not cloudpickle.list_registry_pickle_by_value()
