OLD, NEW = ["paddlepaddle==2.6.2"], ["paddlepaddle==3.3.1"]


def test_an_upgrade(save):
    saved = save("paddle_models.py", OLD, NEW)
    assert saved.matches("net") == {"a": "paddle-inference"}
    saved.matches_with_no_inputs("*")
    assert saved.recorded("net.pdmodel") == OLD


def test_the_json_program_of_3_crashes_2(save):
    run = save("paddle_models.py", NEW, OLD).run(a={"model": "models/net.json"})
    assert run.by_reader == {"old": "match", "new": "crash"}, run
