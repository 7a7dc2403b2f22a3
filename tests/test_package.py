import inspect
import os

import likelier
from tests.support import output_of, start_python

HEAVY = "{'numpy', 'scipy', 'pandas', 'numba', 'sqlalchemy', 'alembic', 'altair', 'fastapi'}"


def loaded_by(code):
    return output_of(start_python(f"import sys\n{code}\nprint(*sorted({HEAVY} & sys.modules.keys()))")).split()


def test_importing_the_package_or_its_command_line_loads_nothing_heavy():
    assert loaded_by("import likelier, likelier.cli") == []


def test_a_study_in_memory_loads_no_database():
    code = "from likelier import Float, Study\n"
    assert loaded_by(code + "Study({'x': Float(0, 1)}, sampler='tpe').optimize(lambda trial: 1.0, 12)") == ["numpy"]


def test_every_public_name_loads():
    assert [getattr(likelier, name).__name__ for name in likelier.__all__] == likelier.__all__


def test_every_public_signature_can_be_inspected():
    for thing in (getattr(likelier, name) for name in likelier.__all__):
        for name, function in [(thing.__name__, thing), *inspect.getmembers(thing)]:
            if inspect.isfunction(function) and not name.startswith("_"):
                assert " -> " in str(inspect.signature(function))


def test_compiling_is_announced_and_happens_once(tmp_path):
    code = "import numpy as np; from likelier.bsts.cholesky import cholesky; cholesky(np.eye(2))"
    empty_cache = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (start_python(code, env=empty_cache).communicate()[1] for _ in range(2))
    assert (first.count("Compiling"), second) == (1, "")


def test_a_fit_holds_every_blas_to_one_thread_and_then_lets_go():
    code = """
        import numpy as np, pandas as pd, threadpoolctl
        from likelier import causal_impact
        from likelier.bsts import sampling

        def threads():
            return {each["num_threads"] for each in threadpoolctl.threadpool_info() if each["user_api"] == "blas"}

        def watched(*arguments, run=sampling.run_chain):
            run(*arguments)
            during.update(threads())

        sampling.run_chain, during = watched, set()
        threadpoolctl.threadpool_limits(2)
        causal_impact(pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2))), 0, 40)
        print(during, threads())
    """
    assert output_of(start_python(code)).split() == ["{1}", "{2}"]
