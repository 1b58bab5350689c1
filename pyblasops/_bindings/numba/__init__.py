"""Lets `@njit` functions call pyblasops. Numba imports this through its extension entry point."""


def register() -> None:
    from . import functions  # noqa: F401
