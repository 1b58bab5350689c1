must_raise_address: int
