"""Find out whether an LLM judge can stand in for your experts."""

import ctypes
import gc
import os
import sys

_M_ARENA_MAX = -8

# Files and tables make objects by the million and hardly any cycles. At Python's default of 700, looking for
# cycles slows an import.
gc.set_threshold(100_000)
# Our matrices are small. Further threads would only spin, on cores that reviewers' saves need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Each run of a page has a new thread, and with glibc's heap for each the server keeps far more memory.
# That can be prevented only before any library has started a thread.
if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
    mallopt(_M_ARENA_MAX, 1)
