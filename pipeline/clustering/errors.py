"""The refusal that every clustering method shares."""

from pipeline.errors import InputError
from pipeline.text import counted


def k_too_large(k: int, count: int, noun: str = "distinct point") -> InputError:
    there = "there is" if count == 1 else "there are"
    return InputError(f"--k {k} is too many: {there} only {counted(count, noun)}. Lower --k.")
