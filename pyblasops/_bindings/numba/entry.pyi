apply_address: int
settle_address: int
