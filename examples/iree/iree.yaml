# How IREE says that it lacks an operator, or lacks it for a dtype.
declines_with:
  - "RuntimeError: failed to legalize operation"
