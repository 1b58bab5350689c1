"""Finds, in nested lists, whatever is not a plain array or number."""

cnp.import_array()

cdef int MAX_DEPTH = 64  # NumPy's limit on axes


cdef bint collect(argument, list found, int depth) except -1:
    """False if the lists nest too deeply to be an array, as one that holds itself does."""
    if isinstance(argument, (list, tuple)):
        if depth > MAX_DEPTH:
            return False
        for item in argument:
            if not (is_plain(item) or collect(item, found, depth + 1)):
                return False
    elif not is_plain(argument):
        found.append(argument)
    return True


cpdef list unusual_items(argument):
    cdef list found = []
    collect(argument, found, 0)
    return found
