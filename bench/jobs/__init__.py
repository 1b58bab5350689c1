"""Programs on other people's libraries, each named `library_task`.

Each makes its data at import. Its `run` does the work, and returns a number that checks it.
"""
