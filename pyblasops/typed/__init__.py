"""The C API on Cython's typed memoryviews, for `cimport`. See docs/compiled.md."""
