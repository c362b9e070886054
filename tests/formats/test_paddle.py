OLD, NEW = ["paddlepaddle==2.6.2"], ["paddlepaddle==3.3.1"]


def test_an_upgrade(save):
    saved = save("paddle_models.py", OLD, NEW)
    assert saved.matches("net") == {"a": "paddle-inference"}
    saved.matches_with_no_inputs("*")
    assert saved.recorded("net.pdmodel") == OLD


def test_the_json_program_of_3_crashes_2(save):
    run = save("paddle_models.py", NEW, OLD).run(a={"model": "models/net.json"})
    assert run.by_reader == {"old": "match", "new": "crash"}, run


def test_a_load_that_skips_a_layer_is_caught_despite_a_seeded_skeleton(large_project):
    project = large_project()
    project.write(
        "frozen.py",
        """
        import numpy as np
        import paddle

        def inputs():
            return {"x": np.random.normal(size=(4, 3)).astype("float32")}

        def skeleton():
            paddle.seed(0)
            return paddle.nn.Sequential(paddle.nn.Linear(3, 3), paddle.nn.Linear(3, 2))

        build = skeleton

        def save(model, path):
            paddle.save(model[1].state_dict(), path + "/head.pdparams")

        def load(path):
            model = skeleton()
            model[1].set_state_dict(paddle.load(path + "/head.pdparams"))
            return model
        """,
    )
    case = "cases: {a: {recipe: frozen.py, writers: e, readers: e}}"
    project.write("matrix.yaml", f"environments: {{e: {{packages: {NEW}}}}}\n{case}")
    assert project("run").verdicts == {"a/custom/e/e": "mismatch"}
