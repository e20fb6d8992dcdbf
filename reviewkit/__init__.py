"""Find out whether an LLM judge can stand in for your experts."""

import gc

# Files and tables make objects by the million and hardly any cycles. At Python's default of 700, looking for
# cycles slows an import.
gc.set_threshold(100_000)
