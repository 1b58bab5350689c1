"""Records operations on a tape and runs them backwards. It knows no operation of the library."""
