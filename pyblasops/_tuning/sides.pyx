"""Holds the factorisations' sides where their planners can read them."""

from pyblasops._tuning import profiles


def load_sides(table):
    """Not for use while other threads are in a call."""
    global sides
    sides = table


def loaded_sides():
    return sides


load_sides(profiles.SIDES)
