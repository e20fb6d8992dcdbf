"""Find out whether an LLM judge can stand in for your experts."""

import gc
import os

# Files and tables make objects by the million and hardly any cycles. At Python's default of 700, looking for
# cycles slows an import.
gc.set_threshold(100_000)
# Our matrices are small. Further threads would only spin, on cores that reviewers' saves need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
