import pytest


def sampled(cases, every):
    """Parameters that are marked long, but for one in `every`."""
    marks = (() if place % every == 0 else pytest.mark.long for place in range(len(cases)))
    return [pytest.param(case, marks=mark) for case, mark in zip(cases, marks, strict=True)]
