"""`--perf` and `--max-slowdown`. The recipes bring their own clock, so no real time is asserted."""

from itertools import groupby

CLOCK = """
    import time

    now = [0.0]
    time.perf_counter = lambda: now[0]

    def infer(model, inputs):
        now[0] += 0.1 * (%s if NEW else 1)
        with open(%r, "a") as file:
            file.write("n" if NEW else "o")
        return sound_infer(model, inputs)
    """


def test_the_sides_take_turns_and_only_a_slowdown_past_the_limit_fails(new_project, tmp_path):
    factors = {"steady": 1.2, "slower": 2}
    recipes = {name: CLOCK % (factor, str(tmp_path / name)) for name, factor in factors.items()}
    project = new_project().cases(recipes)
    assert project("run").cells["slower/custom/old/new"]["costs"] is None
    (tmp_path / "steady").unlink()

    run = project("run", "--max-slowdown", "1.25")
    steady, slower = (run.cells[f"{name}/custom/old/new"] for name in factors)
    assert (run.status, steady["verdict"], slower["verdict"]) == (1, "match", "slowdown")
    assert "take 2.00 times as long" in slower["message"]
    assert "latency 100 ms (100 ms to 100 ms) -> 120 ms" in run.stdout
    assert min(steady["costs"]["peak_bytes"]["reader"]) > 10 << 20
    assert "".join(side for side, _ in groupby((tmp_path / "steady").read_text())) == "ononon"
    assert "<failure" in project.report("junit.xml")
