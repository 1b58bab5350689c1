"""The planner of contractions: from labelled operands to stages that the stack walker runs."""
