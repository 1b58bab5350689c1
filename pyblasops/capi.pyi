table: object  # the capsule that import_pyblasops() reads
run_address: int
run_in_double_address: int
