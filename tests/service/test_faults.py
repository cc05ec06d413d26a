"""Things die in the middle of a count. The run must end right, or fail and say why."""

import errno
import os
import signal

import numpy as np
import pytest
from sqlalchemy.exc import OperationalError

from ambiscope.store.errors import is_disk_full
from tests.service.disks import fill
from tests.service.pools import (
    QUICK,
    jobs_of,
    lane_of,
    mid_count,
    only_deployed,
    row_counts,
    worker_of,
)
from tests.service.processes import is_gone, wait_until
from tests.service.servers import Api


def attempts(server, run_id):
    return sorted(job.attempts for job in jobs_of(server, run_id))


def assert_one_part_repeated(server, run_id):
    *others, repeated = attempts(server, run_id)
    assert (set(others), repeated) == ({1}, 2)


def test_the_process_that_counts_is_killed(server, pool):
    with mid_count(server, pool.uploaded(server.api)) as run_id:
        lane_of(server, "long").kill()
    pool.assert_stored(server, run_id)
    assert_one_part_repeated(server, run_id)


def test_the_server_alone_is_killed(server, pool):
    with mid_count(server, pool.uploaded(server.api)) as run_id:
        family = server.family()
        server.popen.kill()
        wait_until(lambda: all(map(is_gone, family)), 20)  # its own worker goes with it
    server.start()
    pool.assert_stored(server, run_id)


@pytest.mark.parametrize("server", ["embedded"], indirect=True)
def test_the_whole_of_serve_is_killed(server, pool):
    with mid_count(server, pool.uploaded(server.api)) as run_id:
        server.kill()
    server.start()
    pool.assert_stored(server, run_id)
    assert_one_part_repeated(server, run_id)


def test_ctrl_c_leaves_no_process_and_costs_no_attempt(server, pool):
    worker = worker_of(server)
    with mid_count(server, pool.uploaded(server.api)) as run_id:
        family = worker.family()
        os.killpg(worker.popen.pid, signal.SIGINT)  # as a terminal does
        wait_until(lambda: is_gone(family[0]) or any(map(is_gone, family)), 60)
    assert worker.popen.wait(60) == 0
    assert all(map(is_gone, family))
    assert "running" not in {job.state for job in jobs_of(server, run_id)}
    worker.start()
    pool.assert_stored(server, run_id)
    assert set(attempts(server, run_id)) == {1}


def test_one_of_two_workers_is_killed_and_the_other_takes_over(new_server, pool):
    with new_server("deployed", stale_seconds=3, **QUICK) as server:
        with mid_count(server, pool.uploaded(server.api)) as run_id:
            server.workers[0].kill()
        server.add_worker()
        pool.assert_stored(server, run_id)
        assert_one_part_repeated(server, run_id)
        assert len({job.worker_id for job in jobs_of(server, run_id)}) == 2


@only_deployed
def test_redis_restarts_empty(server, pool, redis):
    inputs = pool.uploaded(server.api)
    with mid_count(server, inputs) as under_way:
        redis.kill()
        (running,) = [job for job in jobs_of(server, under_way) if job.state == "running"]
    try:
        wait_until(lambda: jobs_of(server, under_way)[running.position].state == "done")
        assert server.api.get("/api/health/ready").json()["broker"] is False
        waiting = server.api.start_run(inputs)
        run = server.api.run(waiting)
        assert (run["state"], run["progress"]["no_worker"]) == ("queued", True)
    finally:
        redis.start()
    for run_id in (under_way, waiting):
        server.api.ended(run_id)
    for run_id in (under_way, waiting):
        pool.assert_stored(server, run_id)
        assert set(attempts(server, run_id)) == {1}
    assert server.api.get("/api/health/ready").status_code == 200


@only_deployed
def test_postgresql_is_killed_and_restarts(server, pool, postgres):
    with pytest.raises(OperationalError), mid_count(server, pool.uploaded(server.api)) as run_id:
        postgres.kill()
    try:
        assert server.api.get("/api/runs").json()["code"] == "no_database"
        assert Api(server.url).get("/api/health/ready").status_code == 503
    finally:
        postgres.start()
    pool.assert_stored(server, run_id)


@pytest.mark.parametrize("size", [2_000_000, 70_000_000])  # numpy has a message for each
def test_a_full_disk_is_recognised_while_results_are_written(small_disk, size):
    (small_disk / "most of it").write_bytes(bytes(63 << 20))
    with pytest.raises(OSError) as error:
        np.save(small_disk / "counts.npy", np.zeros(size, np.uint8))
    assert is_disk_full(error.value)
    assert not is_disk_full(FileNotFoundError(errno.ENOENT, "No such file"))


@pytest.mark.parametrize("form", ["embedded", "deployed"])
def test_the_disk_fills(new_server, pool, small_disk, form):
    filler = small_disk / "someone else's"
    with new_server(form, data_dir=small_disk / "data", **QUICK) as server:
        api, inputs = server.api, pool.uploaded(server.api)
        upload = api.begin_upload("late.bam", 20_000_000).headers["Location"].rpartition("/")[2]
        with mid_count(server, inputs) as run_id:
            fill(filler)
        assert api.ended(run_id, "failed")["error"]["code"] == "disk_full"
        assert "droplets" not in row_counts(server.store)
        assert api.send_bytes(upload, 0, bytes(20_000_000)).status_code == 507
        filler.unlink()
        api.json("POST", f"/api/runs/{run_id}/retry")
        pool.assert_stored(server, run_id)
