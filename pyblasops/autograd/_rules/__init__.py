"""The differentiable operations, by family. Each stands beside the rule for its gradient."""
