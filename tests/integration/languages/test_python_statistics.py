"""The template with the statistics libraries, which a node starts only when it is needed."""

import os
import signal
import time

import pytest

from support import PRELOADED, host, wait_until
from support.client import PATIENCE_S
from support.idle import wait_until_idle

NAMESPACES = {"isolation": "namespaces"}
IS_LOADED = "import sys; print('sklearn' in sys.modules)\n"
ANALYSIS = """
import hashlib, joblib, os, polars, threadpoolctl
import matplotlib.pyplot as plt, numpy as np, seaborn as sns, statsmodels.formula.api as smf
from scipy import stats
from sklearn import cluster, datasets, ensemble, get_config, linear_model

print(get_config(), np.geterr(), dict(plt.rcParams) == dict(plt.rcParamsOrig), plt.get_fignums())
iris = datasets.load_iris(as_frame=True).frame.set_axis([*"abcd", "kind"], axis=1)
sizes, kinds = iris[[*"abcd"]], iris.kind
np.random.seed(1)
print(stats.norm.rvs(), cluster.KMeans(3).fit(sizes).inertia_, stats.shapiro(iris.a))
print(ensemble.RandomForestClassifier(5, n_jobs=2).fit(sizes, kinds).feature_importances_)
print(linear_model.LogisticRegression(max_iter=2).fit(sizes, kinds).score(sizes, kinds))
print(smf.ols("a ~ np.log(b) + C(kind)", iris).fit().params)
print(smf.ols("a ~ b", polars.from_pandas(iris)).fit().params)
print({pool["num_threads"] for pool in threadpoolctl.threadpool_info()}, joblib.cpu_count())
print(os.getpid() in joblib.Parallel(2)(joblib.delayed(os.getpid)() for _ in range(2)))
sns.set_theme()
sns.boxplot(iris, x="kind", y="a", palette="deep")
plt.show()
print(hashlib.sha1(open("figure_1.png", "rb").read()).hexdigest())
smf.ols("a ~ absent", iris)
"""
DRAWS = """
import random, seaborn.algorithms, scipy.stats, sklearn.utils, multiprocessing
print(scipy.stats.norm.rvs(), sklearn.utils.check_random_state(None).rand(), random.random())
print(seaborn.algorithms.bootstrap(range(10**4), n_boot=9).sum())
print(multiprocessing.current_process().authkey.hex())
"""


def wait_for_template(pool):
    """Jobs go to a pool's workers in turn, and each worker asks for the template by itself."""

    def is_ready():
        answers = {pool.conversation().output(IS_LOADED) for _ in range(pool.workers)}
        time.sleep(0.5)
        return answers == {"True\n"}

    wait_until(is_ready, "the template to be ready", 3 * PATIENCE_S)


def find_template(pool):
    pids = host.descendants(pool.pid)
    return next((pid for pid in pids if ".py statistics" in host.command_line(pid)), None)


@pytest.fixture(scope="module")
def ready_pool(pool, make_module_pool):
    """Under gVisor a node never starts this template."""
    ready = make_module_pool(PRELOADED | NAMESPACES) if pool.uses_gvisor else pool
    wait_for_template(ready)
    return ready


def test_a_fork_does_what_a_new_interpreter_does(ready_pool):
    def run(env):
        result = ready_pool.conversation().run(IS_LOADED + ANALYSIS, env=env)
        return result["stdout"].splitlines(), result["stderr"]

    (was_loaded, *warm), warm_errors = run({})
    (was_loaded_too, *cold), cold_errors = run({"PYTHONCOLD": "1"})
    assert (was_loaded, was_loaded_too) == ("True", "False")
    assert warm == cold
    assert warm_errors == cold_errors
    assert all(word in cold_errors for word in ("ConvergenceWarning", "FutureWarning", "absent"))


def test_forks_share_no_random_numbers(ready_pool):
    wait_for_template(ready_pool)
    draws = [ready_pool.conversation().output(IS_LOADED + DRAWS).split() for _ in range(3)]
    were_loaded, *generators = zip(*draws, strict=True)
    assert set(were_loaded) == {"True"}
    assert [len(set(generator)) for generator in generators] == [3] * 5


@pytest.mark.slow
def test_it_runs_only_while_it_is_wanted_and_its_failure_fails_no_job(make_pool):
    pool = make_pool(PRELOADED | NAMESPACES | {"standby_s": 1})
    chat = pool.conversation()
    code = IS_LOADED + "print('pandas' in sys.modules)"
    assert not find_template(pool)
    assert chat.output(code) == "False\nTrue\n"
    first = wait_until(lambda: find_template(pool), "the template to start")
    wait_until(lambda: host.has_ended(first), "the template to stop", 3 * PATIENCE_S)
    assert "node.template_stopped" in pool.logs()
    assert "worker.no_standby" not in pool.logs()

    assert chat.output(code) == "False\nTrue\n"
    os.kill(wait_until(lambda: find_template(pool), "the template to start"), signal.SIGKILL)
    wait_until(lambda: "worker.no_standby" in pool.logs(), "the worker to give up")
    assert chat.output(code) == "False\nTrue\n"
    wait_until_idle(pool)
    assert not find_template(pool)


def test_a_node_that_preloads_nothing_never_starts_it(make_pool):
    pool = make_pool({"python.preload": False})
    assert pool.conversation().output(IS_LOADED) == "False\n"
    wait_until_idle(pool)
    assert "node.template_started" not in pool.logs()
