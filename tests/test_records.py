"""What compiled code and the C header must repeat of the records is equal to them."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest
from operations import CONTRACTIONS, PLAIN, RECORDS

import pyblasops
from pyblasops._operations.failures import Status
from pyblasops._operations.namesakes import NO_VALUE
from pyblasops._operations.routines import Flag, Routine

# The sources are not installed, so these are the checkout's.
SOURCES = Path(__file__).parents[1] / "pyblasops"
HEADER = Path(pyblasops.get_include(), "pyblasops", "pyblasops.h")
DECLARATIONS = "_bindings/c/header.pxd"
each_record = pytest.mark.parametrize("record", RECORDS.values(), ids=list(RECORDS))


def described(function):
    return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]


def numbers_in_header(enum):
    body = re.search(r"typedef enum \{([^}]*)\} " + enum, HEADER.read_text())[1]
    return {name: int(number) for name, number in re.findall(r"PYBLASOPS_(\w+) = (\d+)", body)}


def names_in_cython(path, enum):
    body = re.search(rf"enum {enum}\b.*?:\n(.*?)\n\n", (SOURCES / path).read_text(), re.S)[1]
    return re.findall(r"^ +([A-Z_\d]+)\b", body, re.M)


def test_every_record_has_a_row_in_the_table_of_the_tests():
    assert sorted(RECORDS) == sorted(operation.function for operation in PLAIN)


def test_every_name_of_numpy_linalg_exists():
    assert set(np.linalg.__all__) <= set(pyblasops.__all__) <= set(vars(pyblasops))


@each_record
def test_the_compiled_function_has_the_records_parameters(record):
    """`inspect` would show only the text that the record gave it, so read the source."""
    module = getattr(pyblasops, record.name).__module__.removeprefix("pyblasops.")
    source = (SOURCES / f"{module.replace('.', '/')}.pyx").read_text()
    parameters = re.search(rf"^def {record.name}\((.*?)\):", source, re.M | re.S)[1]
    names = {"DOUBLE": "double", "NO_VALUE": NO_VALUE}
    compiled = eval(f"(lambda {parameters.replace('bint ', '')}: None)", names)
    assert described(compiled) == described(record.definition)


@each_record
def test_a_matrix_can_fail_only_where_errors_can_be_chosen(record):
    assert bool(record.statuses) == ("errors" in record.defaults)


def test_statuses_are_numbered_alike():
    header = numbers_in_header("pyblasops_status")
    assert list(header.values()) == list(range(len(header)))
    for path in ("_core/view.pxd", DECLARATIONS):
        assert names_in_cython(path, "Status") == list(header)
    del header["BAD_ARGUMENT"]  # Python's callers are refused before that
    assert {status.name: status.value for status in Status} == header


def test_routines_are_numbered_alike():
    header = numbers_in_header("pyblasops_routine")
    assert {routine.name: routine.number for routine in Routine} == header
    assert names_in_cython(DECLARATIONS, "Routine") == list(header)


def test_flags_are_numbered_alike():
    header = numbers_in_header("pyblasops_flag")
    assert {flag.name: flag.value for flag in Flag} == header
    assert names_in_cython(DECLARATIONS, "Flag") == list(header)


def test_every_factorisation_solver_and_matrix_product_has_a_routine():
    wanted = {row.function for row in PLAIN if row.is_factorisation or row.is_product}
    offered = {record.name for routine in Routine for record in routine.records}
    assert wanted - offered == CONTRACTIONS | {"cond"}


def test_a_plan_mentions_the_working_copy_of_a_factorisation():
    a = np.eye(3)
    assert str(pyblasops.explain(pyblasops.matmul, a, a)).endswith("no operand is copied")
    assert str(pyblasops.explain(pyblasops.qr, a)).endswith("a working copy of each matrix")
