import threading

import pytest

from hermes_web.errors import Busy
from hermes_web.jobs import JobRunner, PeriodicWorker
from hermes_web.message import msg
from tests.support.fronts import eventually


class Stumbling(PeriodicWorker):
    after_refusal = after_fault = 0

    def __init__(self, fault):
        super().__init__()
        self.faults, self.has_worked = [fault], False

    def step(self):
        if self.faults:
            raise self.faults.pop()
        self.has_worked = True
        return 3600


@pytest.mark.parametrize(
    ("fault", "is_logged"), [(Busy(msg("Busy.")), False), (PermissionError(), False), (KeyError(), True)]
)
def test_a_worker_outlives_a_fault_and_logs_only_the_unexpected(fault, is_logged, caplog):
    worker = Stumbling(fault)
    worker.start()
    eventually(lambda: worker.has_worked)
    worker.stop()
    assert ("Stumbling failed" in caplog.text) == is_logged


def test_a_job_is_reused_while_it_runs_and_while_its_result_is_usable(tmp_path):
    runner, may_finish = JobRunner(), threading.Event()

    def work(held, progress):
        return may_finish.wait(10)

    first = runner.reuse_or_start(tmp_path, work, lambda job: False)
    assert runner.reuse_or_start(tmp_path, work, lambda job: False) is first
    may_finish.set()
    assert first.wait(10)
    assert runner.reuse_or_start(tmp_path, work, lambda job: job.result) is first
    assert runner.reuse_or_start(tmp_path, work, lambda job: False) is not first
    runner.close()
