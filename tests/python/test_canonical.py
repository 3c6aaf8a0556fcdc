"""Python values to canonical JSON."""

import collections
import decimal
import enum
import hashlib
import json
import pickle
import subprocess
import sys
from random import Random

import pytest
from safrs_canon import CanonError, canonicalize, digest_canonical, parse_json, write_form
from vectors import name_of, rows

ENCODERS = [canonicalize, digest_canonical, write_form]


def nested(depth):
    value = []
    for _ in range(depth - 1):
        value = [value]
    return value


@pytest.mark.parametrize("row", rows("canonical"), ids=name_of)
def test_vectors(row):
    if row.get("rejected"):
        with pytest.raises(CanonError, match="line 1"):
            parse_json(row["input"])
        return
    for value in json.loads(row["input"]), parse_json(row["input"]), parse_json(f"\ufeff{row['input']}\r\n".encode()):
        assert [encode(value) for encode in ENCODERS] == [row["canonical"], row["digest"], row["canonical"] + "\n"]


def lying(base, *methods):
    return type("Lying", (base,), {method: lambda *_: 1 / 0 for method in methods})


def test_a_subclass_counts_for_what_it_holds():
    colour = enum.Enum("Colour", {"RED": "red"}, type=str)
    level = enum.IntEnum("Level", {"HIGH": 3})
    value = collections.OrderedDict(
        z=collections.namedtuple("Point", "x y")(True, 2.0),
        y=lying(dict, "items", "keys", "__iter__", "__len__")({colour.RED: level.HIGH}),
        x=lying(list, "__iter__", "__len__", "__getitem__")([None, -0.0]),
        w=lying(str, "__str__", "__len__", "__getitem__", "encode")("é"),
        v=[lying(int, "__index__", "__int__")(7), lying(float, "__float__")(1e15), colour.RED],
    )
    assert canonicalize(value) == '{"v":[7,1000000000000000,"red"],"w":"é","x":[null,0],"y":{"red":3},"z":[true,2]}'


@pytest.mark.parametrize("encode", ENCODERS)
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (0.5, "fraction"),
        (float("nan"), "non-finite"),
        (float("-inf"), "non-finite"),
        (2**53, "out of range"),
        (-(2**53), "out of range"),
        (10**5000, "out of range"),
        (2.0**53, "out of range"),
        (b"x", "`bytes`"),
        ({1, 2}, "`set`"),
        (decimal.Decimal(1), "`Decimal`"),
        ("\ud800", "lone surrogate"),
        ("\ud83d\ude00", "lone surrogate"),
        ("x" * 20_000 + "\udc00", "lone surrogate"),
        ({"\udfff": 1}, "lone surrogate"),
        ({1: 1}, "key of type `int`"),
    ],
    ids=lambda part: part if isinstance(part, str) and part.isascii() else type(part).__name__,
)
def test_anything_else_is_an_error_that_says_where(encode, bad, cause):
    with pytest.raises(CanonError, match=cause) as raised:
        encode({"events": [0, {"at": bad}]})
    assert isinstance(raised.value, ValueError)
    assert (raised.value.path, raised.value.code) == ("$.events[1].at", "INPUT_INVALID")
    assert "$.events[1].at" in str(pickle.loads(pickle.dumps(raised.value)))


def test_two_keys_with_the_same_text():
    unique = type("Unique", (str,), {"__eq__": object.__eq__, "__hash__": object.__hash__})
    with pytest.raises(CanonError, match="duplicate key"):
        canonicalize({unique("a"): 1, unique("a"): 2})


def test_dicts_of_every_size_and_of_shapes_that_repeat():
    random = Random(3)
    keys = [f"{letter}{number}" for letter in 'a"é' for number in range(40)]
    shapes = [random.sample(keys, size) for size in (0, 1, 5, 5, 64, 65, 120)]

    def generate(depth):
        return {key: generate(depth - 1) if depth and random.random() < 0.1 else 1 for key in random.choice(shapes)}

    value = [generate(2) for _ in range(200)]
    assert canonicalize(value) == json.dumps(value, sort_keys=True, ensure_ascii=False, separators=(",", ":"))
    with pytest.raises(CanonError, match="key of type `int`"):
        canonicalize({**dict.fromkeys(keys), 1: 1})


def test_a_cycle_is_named_where_it_comes_round():
    task = {"children": [{}]}
    task["children"][0]["parent"] = task
    with pytest.raises(CanonError, match="contains itself") as raised:
        digest_canonical([task])
    assert raised.value.path == "$[0].children[0].parent"

    shared = [1]
    assert canonicalize([shared, shared]) == "[[1],[1]]"


def test_the_limits():
    assert canonicalize(nested(128)) == "[" * 128 + "]" * 128
    for depth in 129, 50_000:
        with pytest.raises(CanonError, match="128 levels"):
            canonicalize(nested(depth))
    endless = "x" * 4096
    for _ in range(60):
        endless = [endless, endless]
    with pytest.raises(CanonError, match="256 MiB"):
        digest_canonical(endless)


@pytest.mark.parametrize("length", [8191, 8192, 8193, 16_384, 50_001])
@pytest.mark.parametrize("letter", ["a", "\n", "é", "\U0001f600"])
def test_a_long_string_is_the_same_in_pieces(length, letter):
    value = {"text": letter * length}
    expected = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    assert canonicalize(value) == expected
    assert digest_canonical(value) == hashlib.sha256(expected.encode()).hexdigest()


def test_an_escape_is_found_at_every_place_of_every_length():
    value = ["a" * before + '"' + "b" * after for before in range(40) for after in range(40)]
    assert canonicalize(value) == json.dumps(value, separators=(",", ":"))


def test_text_with_a_lone_surrogate_or_a_secret_key():
    with pytest.raises(CanonError, match="line 1"):
        parse_json('"\ud800"')
    token = "ghp_" + "A1b2" * 9
    with pytest.raises(CanonError) as raised:
        canonicalize({token: 0.5})
    assert token not in str(raised.value) + raised.value.path


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's peak memory")
@pytest.mark.parametrize("value", ["[{'n': n, 'tool': 'git ' * 20} for n in range(200_000)]", "'é' * 10_000_000"])
def test_digesting_adds_less_memory_than_the_text(value):
    program = f"""
import re, safrs_canon
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
value = {value}
before = peak()
safrs_canon.digest_canonical(value)
print(peak() - before, len(safrs_canon.canonicalize(value).encode()))
"""
    added, size = map(int, subprocess.check_output([sys.executable, "-c", program]).split())
    assert added < size / 10


def test_a_replaced_strict_handler_is_never_called():
    program = """
import codecs, safrs_canon
value = [["x" * 100, {"\\ud800": 1}], ["\\ud800" * 9000], ["\\ud800", "y" * 100]]
safrs_canon.canonicalize(["é"])
codecs.register_error("strict", lambda error: (value.clear(), print("called"), ("?", error.end))[-1])
for item in value:
    try:
        print(safrs_canon.canonicalize(item))
    except safrs_canon.CanonError as error:
        assert "surrogate" in str(error), error
assert safrs_canon.canonicalize({"é": "ü" * 9000}) == '{"é":"' + "ü" * 9000 + '"}'
"""
    finished = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert (finished.returncode, finished.stdout, finished.stderr) == (0, "", "")
