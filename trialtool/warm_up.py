"""Compiling the kernels before anyone waits for them. An installer runs this module as a script."""

import os

import trialtool
from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.registry import MODELS
from trialtool.support.files import INSTALLED_CACHE
from trialtool_resources import EXAMPLE_PLAN, EXAMPLE_TRIAL


def analyse_example(job: Job, model: str | None = None) -> None:
    plan = Plan.read(EXAMPLE_PLAN).changed({"imputation.m": 2, "model.kind": model})
    trialtool.analyse(trialtool.load(EXAMPLE_TRIAL), plan, job)


if __name__ == "__main__":
    os.environ["TRIALTOOL_CACHE"] = str(INSTALLED_CACHE)
    for kind in MODELS:
        analyse_example(Job(), kind)
