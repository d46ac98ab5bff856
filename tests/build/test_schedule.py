import threading

from builder.build.schedule import run_all


def test_a_shared_layer_is_made_by_one_cell_and_then_the_rest_run_side_by_side():
    together, order = threading.Barrier(2), []

    def work(cell, jobs):
        order.append(cell)
        if cell == "first":
            order.append("first is done")
        else:
            together.wait(60)
        return jobs

    jobs = run_all({"first": ["torch"], "second": ["torch"], "third": ["torch"]}, 5, work)
    assert order[:2] == ["first", "first is done"]
    assert jobs == {"first": 5, "second": 3, "third": 2}


def test_the_jobs_in_use_never_exceed_the_slots():
    lock, used, seen = threading.Lock(), {}, []

    def work(cell, jobs):
        with lock:
            used[cell] = jobs
            seen.append(sum(used.values()))
        threading.Event().wait(0.002)
        with lock:
            del used[cell]

    assert len(run_all({str(n): [] for n in range(30)}, 3, work)) == 30
    assert max(seen) <= 3
