"""Other libraries' arrays keep their meaning: NumPy or `autograd` computes, or nobody does."""

import collections
import functools
from fractions import Fraction

import numpy as np
import pytest
from operations import OPERATIONS, PLAIN, VIEWS, mapped, parts
from support import assert_identical, each

import pyblasops as la
from pyblasops import autograd, shapes

OWN_KEYWORDS = {"transpose_a", "transpose_b", "broadcast"}
EYE = np.eye(2)


def namesake(operation):
    first, second = (np, np.linalg) if operation.is_product else (np.linalg, np)
    return getattr(first, operation.function, None) or getattr(second, operation.function, None)


def numpy_can(operation):
    return namesake(operation) and not OWN_KEYWORDS & set(operation.keywords)


def with_each_held(hold, operands):
    """The operands, with one after another put into `hold`."""
    for index, values in enumerate(operands):
        yield [*operands[:index], hold(values), *operands[index + 1 :]]


class Overriding:
    """Answers NumPy's calls with a record of them."""

    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values

    def __array_ufunc__(self, ufunc, method, *arguments, **keywords):
        return ufunc, arguments, keywords

    def __array_function__(self, function, types, arguments, keywords):
        return function, arguments, keywords


@each(where=numpy_can)
def test_an_override_gets_the_namesakes_call(operation, rng):
    for operands in with_each_held(Overriding, operation.draw(rng)):
        function, arguments, keywords = operation.call(la, operands)
        assert function is namesake(operation)
        assert list(map(id, arguments)) == list(map(id, operation.arguments(operands)))
        assert keywords == operation.keywords


def test_numpys_keywords_are_passed_on_and_our_defaults_are_not():
    x, out = Overriding(EYE), np.empty((2, 2))
    assert la.vecdot(x, x, axis=0, dtype="f4")[2] == {"axis": 0, "dtype": "f4"}
    assert la.pinv(x, rtol=None)[2] == {"rtol": None}
    assert la.lstsq(x, x, 0.5, errors="raise", precision="double")[2] == {"rcond": 0.5}
    assert la.matmul(x, x, out, transpose_a=False)[2]["out"][0] is out
    assert la.matmul(EYE, EYE, out=x)[2] == {"out": (x,)}
    assert la.dot(EYE, EYE, x)[2] == {"out": x}


@each(where=lambda operation: not numpy_can(operation))
def test_what_numpy_cannot_do_is_refused(operation, rng):
    for operands in with_each_held(Overriding, operation.draw(rng)):
        pattern = rf"^{operation.function}: \w+ is of class Overriding .* NumPy('s \w+)? has no"
        with pytest.raises(TypeError, match=pattern):
            operation.call(la, operands)


@each(PLAIN, where=lambda operation: numpy_can(operation) and operation.is_factorisation)
def test_our_own_keywords_are_refused(operation, rng):
    first, *others = operation.draw(rng)
    out = np.zeros((3, 3))
    keywords = {"precision": "input"} | ({"errors": "nan"} if operation.takes_errors else {})
    for name, value in (keywords | ({"out": out} if operation.takes_out else {})).items():
        with pytest.raises(TypeError, match=f"^{operation.function}: .* no keyword {name}"):
            operation.call(la, [Overriding(first), *others], **{name: value})
    assert not out.any()


def test_an_override_counts_wherever_it_stands():
    x, one = Overriding(EYE), Overriding(np.ones(()))
    for name, call in {
        "out": lambda: la.inv(EYE, out=x),
        "alpha": lambda: la.addmm(EYE, EYE, EYE, alpha=one),
        "beta": lambda: la.addmm(EYE, EYE, EYE, beta=one),
        "factor": lambda: la.cho_solve([[x]], EYE),
    }.items():
        with pytest.raises(TypeError, match=f": {name} is of class Overriding"):
            call()


def test_a_class_that_refuses_ufuncs_is_refused():
    class Opting(np.ndarray):
        __array_ufunc__ = None

    with pytest.raises(TypeError, match="ufuncs"):
        la.matmul(EYE.view(Opting), EYE)


@each(PLAIN)
def test_a_subclass_that_overrides_nothing_is_ours(operation, rng):
    class Plain(np.ndarray):
        pass

    operands = operation.draw(rng)
    keywords = {"precision": "input"} if operation.is_factorisation else {}
    result = operation.call(la, [x.view(Plain) for x in operands], **keywords)
    assert_identical(mapped(np.asarray, result), operation.call(la, operands))


def in_astropy(values):
    return values * pytest.importorskip("astropy.units").km


@functools.cache
def pint_registry():
    return pytest.importorskip("pint").UnitRegistry()


def in_pint(values):
    return pint_registry().Quantity(values, "km")


def in_unyt(values):
    return pytest.importorskip("unyt").unyt_array(values, "km")


def in_pandas(values):
    pandas = pytest.importorskip("pandas")
    return {1: pandas.Series, 2: pandas.DataFrame}.get(values.ndim, np.asarray)(values)


def in_xarray(values):
    return pytest.importorskip("xarray").DataArray(values)


def in_dask(values):
    return pytest.importorskip("dask.array").from_array(values)


def in_bfloat16(values):
    return values.astype(pytest.importorskip("ml_dtypes").bfloat16)


def in_float8(values):
    return values.astype(pytest.importorskip("ml_dtypes").float8_e5m2)  # its kind is "f"


def rows_in(hold):
    return lambda values: [hold(row) for row in values] if values.ndim > 1 else hold(values)


def outcome(call):
    """The class, units, type and values of each part of the result, or the kind of error."""
    try:
        result = call()
    except Exception as error:
        return type(error), []
    labels = [(type(x), str(getattr(x, "units", getattr(x, "unit", "")))) for x in parts(result)]
    return labels, [np.asarray(getattr(x, "magnitude", x)) for x in parts(result)]


HOLDERS = [in_astropy, in_pint, in_unyt, in_xarray, in_dask, in_bfloat16, in_float8]
HOLDERS += [rows_in(in_astropy), rows_in(in_bfloat16)]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("hold", HOLDERS)
def test_libraries_get_what_numpy_gives_them(hold, rng):
    computed = 0
    for operation in filter(numpy_can, OPERATIONS):
        operands = operation.draw(rng)
        for held in [list(map(hold, operands)), *with_each_held(hold, operands)]:
            ours = outcome(functools.partial(operation.call, la, held))
            theirs = outcome(
                functools.partial(
                    namesake(operation), *operation.arguments(held), **operation.keywords
                )
            )
            assert ours[0] == theirs[0], operation
            assert_identical(tuple(ours[1]), tuple(theirs[1]))
            computed += bool(ours[1])
    assert computed > 10


def test_units_are_converted():
    units = pytest.importorskip("astropy.units")
    x = la.solve(2 * EYE * units.m, np.ones(2) * units.km)
    assert_identical(x.to_value(units.one), np.full(2, 500.0))


def test_labels_are_aligned():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame([[1.0, 2.0], [3.0, 4.0]], index=["p", "q"], columns=["x", "y"])
    series = pandas.Series([10.0, 1.0], index=["y", "x"])
    assert la.matmul(frame, series).to_dict() == {"p": 21, "q": 43}
    with pytest.raises(TypeError, match=r"^addmm: x is of class DataFrame from pandas"):
        la.addmm(0, frame, series)


@each(PLAIN, where=lambda operation: numpy_can(operation) and operation.is_factorisation)
def test_frames_stay_ours_where_numpy_reads_them_as_plain_arrays(operation, rng):
    operands = operation.draw(rng)
    result = operation.call(la, list(map(in_pandas, operands)), precision="input")
    operation.check(result, operands)
    assert list(map(type, parts(result))) == list(map(type, parts(operation.expected(operands))))


@each(PLAIN)
@pytest.mark.parametrize("hold", [in_bfloat16, in_float8])
def test_shape_rules_agree_on_other_libraries_dtypes(operation, hold, rng):
    drawn = operation.draw(rng, "float32")
    if operation.is_factorisation:
        drawn[0] = 2 * np.eye(3, dtype="float32")  # which no rounding makes fail
    if operation.function in ("eig", "eigvals"):  # before 2.6, NumPy's type depends on the values
        drawn[0][0, 1], drawn[0][1, 0] = 1, -1
    for operands in with_each_held(lambda x: hold(x) if x.dtype.kind == "f" else x, drawn):
        try:
            result = operation.call(la, operands)
        except TypeError as error:
            assert not numpy_can(operation) and "convert it with astype" in str(error)
            with pytest.raises(TypeError, match=f"NumPy has no {operation.function}"):
                operation.call(shapes, operands)
        else:
            specs = operation.call(shapes, operands)
            assert all(s.admits(x) for s, x in zip(parts(specs), parts(result), strict=True))


def test_a_dtype_that_shows_only_after_conversion_is_refused_with_advice():
    class Hiding:
        def __array__(self, dtype=None, copy=None):
            return in_bfloat16(EYE)

    with pytest.raises(TypeError, match=r"^inv: a holds bfloat16; pass np.asarray\(a\)"):
        la.inv(Hiding())


@each(where=lambda operation: operation.name != "qr-raw")
@pytest.mark.parametrize("hold", [lambda x: x, rows_in(lambda x: x)], ids=["whole", "rows"])
def test_traced_values_are_differentiated(operation, hold, rng):
    operands = operation.draw(rng)

    def gradient(namespace, index):
        def loss(x):
            held = [*operands[:index], hold(x), *operands[index + 1 :]]
            return (parts(operation.call(namespace, held))[0] ** 3).real.sum()

        return autograd.grad(loss)(operands[index])

    for index in [i for i, x in enumerate(operands) if x.dtype.kind == "f"]:
        assert_identical(gradient(la, index), gradient(autograd, index))


def test_autograd_gets_the_keywords_that_were_given(monkeypatch):
    calls = []
    monkeypatch.setattr(autograd, "cho_solve", lambda *_, **keywords: calls.append(keywords))
    monkeypatch.setattr(autograd, "inv", autograd.cho_solve)

    def loss(x):
        la.inv(x)
        la.inv(x, errors="nan", precision="double")
        la.cho_solve(x, EYE, upper=False, precision="double")
        return x.sum()

    autograd.grad(loss)(EYE)
    given = {"precision": "double"}
    assert calls == [{}, given | {"errors": "nan"}, given | {"upper": False}]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: la.inv(EYE, out=x), "inv: out cannot be a traced value"),
        (lambda x: la.inv(x, out=np.eye(2)), "inv: out= cannot be used with traced"),
        (lambda x: la.pinv(EYE, x[0, 1]), "pinv: rcond cannot be a traced value"),
        (lambda x: la.lstsq(x, EYE, x[0, 1]), "lstsq: rcond cannot be a traced value"),
        (lambda x: la.solve(x, Overriding(EYE)), "solve: b is of class .* is traced"),
        (lambda x: la.solve(x, list(np.ma.masked_equal(EYE, 0))), "solve: b has masked entries"),
        (lambda x: la.lu_solve(x, EYE), "lu_solve: "),
    ],
)
def test_what_cannot_be_traced_is_refused(call, message):
    with pytest.raises(TypeError, match=f"^{message}"):
        autograd.grad(lambda x: call(x).sum())(np.eye(2))


def test_a_traced_factor_of_addmm():
    assert autograd.grad(lambda t: la.addmm(EYE, EYE, EYE, alpha=t).sum())(3.0) == 2


def test_explain_names_who_computes_and_makes_no_call():
    assert la.explain(la.inv, Overriding(EYE)) == la.Plan("inv", "numpy", (), {}, 1, 1)
    with pytest.raises(TypeError, match="no keyword errors"):
        la.explain(la.inv, Overriding(EYE), errors="nan")

    def loss(x):
        assert la.explain(la.inv, x).route == "autograd"
        return x.sum()

    autograd.grad(loss)(np.zeros((2, 2)))


@each(PLAIN)
def test_masks_inside_lists_are_refused(operation, rng):
    row = collections.namedtuple("row", "first")

    def hidden(values):
        return np.ma.masked_where(values == values.flat[-1], values)

    for hold in (list, tuple, lambda x: [[row(x)]], lambda x: [list(y) for y in x[None]]):
        for operands in with_each_held(lambda x, hold=hold: hold(hidden(x)), operation.draw(rng)):
            pattern = rf"^{operation.function}: (\w+|operand \d|arrays\[\d\]) has masked entries"
            with pytest.raises(TypeError, match=pattern):
                operation.call(la, operands)
    operands = operation.draw(rng)
    unmasked = [list(np.ma.masked_array(x, False)) for x in operands]
    assert_identical(operation.call(la, unmasked), operation.call(la, operands))


def test_a_mask_is_refused_beside_an_override():
    with pytest.raises(TypeError, match=r"^matmul: b has masked entries"):
        la.matmul(Overriding(EYE), np.ma.masked_equal(EYE, 0))


def test_a_list_that_holds_itself_is_refused():
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match=r"^inv: a cannot be made an array"):
        la.inv(endless)


@each(where=lambda operation: operation.function not in VIEWS)
@pytest.mark.parametrize("junk", [None, "2", b"2", {}], ids=repr)
def test_what_is_no_number_gets_our_message(operation, junk, rng):
    def among_numbers(values):
        objects = values.astype(object)
        objects.flat[-1] = junk
        return objects.tolist()

    for hold in (lambda _: junk, among_numbers):
        for operands in with_each_held(hold, operation.draw(rng)):
            if operation.name == "bilinear-bias" and operands[-1] is None:
                continue
            with pytest.raises((TypeError, ValueError), match=f"^{operation.function}: "):
                operation.call(la, operands)


@pytest.mark.parametrize("junk", [None, "2", np.ma.masked], ids=repr)
@pytest.mark.parametrize("name", ["input", "beta", "alpha"])
def test_the_terms_of_addmm_must_be_numbers(name, junk):
    with pytest.raises(TypeError, match=f"^addmm: {name} "):
        la.addmm(**{"input": EYE, "x": EYE, "y": EYE, name: junk})


def test_objects_that_are_numbers_are_still_multiplied():
    third = Fraction(1, 3)
    assert la.dot(third, [3, 6]).tolist() == [1, 2]
    assert la.addmm(third, [[third]], [[2]]).tolist() == [[1]]
