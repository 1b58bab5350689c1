"""Operations that read each element once: norms, traces, and cross and outer products."""
