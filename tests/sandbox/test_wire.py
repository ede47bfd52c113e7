"""Properties of the wire format. For a long run, add --hypothesis-profile=long."""

import json
from collections import Counter, OrderedDict, deque, namedtuple
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from coevolve.sandbox import codec
from coevolve.sandbox.wire import Garbage, read_outcome

TAGS = (
    "int float str bytes bytearray decimal tuple dict set frozenset deque complex range fraction array scalar objects"
)
FIELDS = "status exception message traceback printed truncated steps arcs value cpu_seconds"
text = st.text(st.characters(exclude_categories=()), max_size=8)
keys = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | text | st.binary(max_size=8)
keys |= st.tuples(keys, keys) | st.frozensets(keys, max_size=3) | st.fractions()
leaves = keys | st.floats() | st.complex_numbers() | st.decimals() | st.builds(range, st.integers(), st.integers())
leaves |= st.integers().map(lambda n: n << 200) | st.sets(keys, max_size=12) | st.binary().map(bytearray)
values = st.recursive(
    leaves,
    lambda inner: (
        st.lists(inner) | st.lists(inner).map(tuple) | st.lists(inner).map(deque) | st.dictionaries(keys, inner)
    ),
    max_leaves=15,
)
words = st.sampled_from(
    ["<f8", "<U1", "|S0", "<M8[s]", "|O", "<i3", "AAAAAAAAAAA=", "/////w==", "nan", "0x1f", "ok", ""]
)
data = st.recursive(
    st.none() | st.booleans() | st.integers() | st.integers(-1, 2) | st.floats() | words | text,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(TAGS.split()), inner, max_size=1),
    max_leaves=12,
)
array_data = st.fixed_dictionaries(
    {"array": st.tuples(words, st.lists(st.integers(-1, 2), max_size=2), words).map(list)}
)


def described(value):
    """Equal only for values that are alike in type and content, NaN included."""
    if isinstance(value, dict):
        return dict, described(list(value.items()))
    if isinstance(value, set | frozenset):
        return type(value), sorted(repr(described(item)) for item in value)
    if isinstance(value, list | tuple | deque):
        return type(value), [described(item) for item in value]
    return repr(value)


@given(values)
def test_a_value_comes_back_alike_and_has_one_text(value):
    line = codec.dumps(value)
    assert line.isascii()
    assert "\n" not in line
    assert described(codec.loads(line)) == described(value)
    assert codec.dumps(codec.loads(line)) == line


@given(
    arrays.arrays(arrays.scalar_dtypes() | arrays.unicode_string_dtypes(), arrays.array_shapes(min_dims=0, min_side=0))
)
def test_an_array_keeps_its_dtype_shape_and_bytes(array):
    back = codec.loads(codec.dumps(array.T))
    assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, array.T.shape, array.T.tobytes())


@given(data | array_data)
def test_any_data_is_refused_or_gives_a_value_that_can_be_sent_again(anything):
    try:
        value = codec.loads(json.dumps(anything))
    except codec.CodecError:
        return
    assert codec.dumps(value).isascii()


@given(st.dictionaries(st.sampled_from(FIELDS.split()), data, max_size=3), data)
def test_any_report_is_garbage_or_a_sound_outcome(report, value):
    with suppress(Garbage):
        outcome = read_outcome(json.dumps([report, value]).encode())
        assert outcome.status not in ("skipped", "timeout")
        assert outcome.cpu_seconds == 0
        assert all(type(line) is int for line in outcome.lines)
        assert (outcome.message + outcome.printed + outcome.traceback + ".").encode()


@given(values, st.integers(0, 200), st.integers(0, 3), st.binary(max_size=3))
def test_a_damaged_line_is_garbage_or_an_outcome(value, at, cut, noise):
    line = f"[{{}},{codec.dumps(value)}]".encode()
    at %= len(line)
    with suppress(Garbage):
        assert read_outcome(line[:at] + noise + line[at + cut :]).ok


@pytest.mark.parametrize("line", [b"", b"[" * 100_000, b"[{},%s]" % (b"9" * 10_000), b'[{"arcs":[1,2]},0]'])
def test_hostile_lines_are_garbage(line):
    with pytest.raises(Garbage):
        read_outcome(line)


def test_subclasses_cross_as_plain_types():
    value = [Counter("aa"), OrderedDict(b=1), namedtuple("Point", "x")(1), {1: 2}.keys(), np.float32(0.5)]
    assert described(codec.loads(codec.dumps(value))) == described([{"a": 2}, {"b": 1}, (1,), [1], np.float32(0.5)])


def test_a_value_that_contains_itself_or_doubles_itself_is_refused():
    loop = []
    loop.append(loop)
    doubled = [0]
    for _ in range(60):
        doubled = [doubled, doubled]
    for value in (loop, doubled):
        with pytest.raises(codec.CodecError):
            codec.dumps(value, limit=10_000)
