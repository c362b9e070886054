def test_a_checkpoint_and_a_graph(save):
    saved = save("mindspore_models.py", ["mindspore==2.7.0"], ["mindspore==2.10.0"])
    found = saved.matches("*", code="train.py")
    assert found == {"weights": "mindspore-checkpoint", "graph": "mindir"}
    saved.matches_with_no_inputs("graph.mindir")
    assert saved.recorded("graph.mindir") == ["mindspore==2.7.0"]
