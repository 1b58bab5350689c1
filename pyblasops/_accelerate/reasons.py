"""What became of a call, in the report's words. A taker declines by returning one of these."""

TAKEN = "taken"
SAME_LAPACK = "taken, on the original's LAPACK for its signs"

NOT_AN_ARRAY = "an operand is not a plain array"
TYPE = "an operand is not of a native floating type"
SHAPE = "an operand is empty or a scalar, or its shape is refused"
LAYOUT = "the batch axes are not in C order"
KEYWORD = "a keyword that we do not take"
IN_PLACE = "an operand is to be overwritten"
NO_FASTER = "we would be no faster"
SIGNS = "LAPACK's signs must be kept"
NOT_FINITE = "NaN or inf"
ERRSTATE = "overflow, underflow or an invalid operation"
SINGULAR = "a matrix is singular, indefinite or nearly so"

# What a user can do about it.
ADVICE = {
    SIGNS: 'pass --signs canonical or signs="canonical", if any signs and order of vectors will do',
    NOT_AN_ARRAY: "convert lists and subclasses with np.asarray, once, outside the loop",
    TYPE: "convert the operands with astype(float)",
    LAYOUT: "copy the stack with np.ascontiguousarray",
    IN_PLACE: "leave out overwrite_a and overwrite_b, if nothing reads the overwritten array",
    NOT_FINITE: "drop those matrices first, or call pyblasops itself with errors='nan'",
    SINGULAR: "call pyblasops itself, if its rounding will do there",
}
