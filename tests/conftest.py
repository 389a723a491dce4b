import gc
import os

os.environ["MPLBACKEND"] = "Agg"
os.environ["NEARFIELD_ENCODER"] = "none"  # no test downloads a model unless it names one
# Tests run in parallel processes, so idle BLAS and OpenMP threads would spin on the cores of other
# workers. The libraries read these variables when they load.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
# The text models depend on the thread count, which n_jobs=-1 would take from the machine.
os.environ.setdefault("OMP_NUM_THREADS", "2")
os.environ.setdefault("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "600s")

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")


def pytest_collection_finish():
    gc.freeze()  # full collections would otherwise traverse every module and test item


def seed_global_generator():
    """Seed the generator of `random_state=None`, so that no result depends on the test order."""
    np.random.seed(0)  # noqa: NPY002


@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup():
    seed_global_generator()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call():
    seed_global_generator()


@pytest.fixture(scope="session")
def digits():
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    X.flags.writeable = False
    return X, y
