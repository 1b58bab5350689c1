# Only compiled modules call this one: dispatch.pxd describes it.
