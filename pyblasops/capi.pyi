table: object  # the capsule that import_pyblasops() reads
