"""NumPy's `@` and then our call, in a loop: the two thread pools must not stall each other."""

from dataclasses import replace

from harness import OURS, Target
from harness.host import host_case, tier_of


def after_numpy(prepare):
    def prepare_both(a, *others):
        call = prepare(a, *others)

        def both():
            a @ a
            return call()

        return both

    return prepare_both


def cases(rng):
    usual = {"matmul": (100, 256, 512, 1024), "inv": (128, 512), "solve": (256,), "svd": (128,)}
    for function, sides in usual.items():
        for side in (100, 128, 200, 256, 384, 512, 768, 1024):
            tier = tier_of(side, sides, (128,) if function == "matmul" else ())
            case = host_case(function, side, tier=tier)
            yield replace(
                case,
                name=f"@ then {case.name}",
                contenders={name: after_numpy(case.contenders[name]) for name in (OURS, "NumPy")},
                targets=(Target("NumPy", 0.9 if side <= 512 else 0.75),),
                sample_seconds=0.06,  # long enough to hold the stalls, which last a time slice
            )
