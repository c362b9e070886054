def test_an_exported_function_with_a_free_batch_and_a_keyword(save):
    old, new = ([f"jax=={version}", "flatbuffers"] for version in ("0.6.2", "0.10.2"))
    saved = save("jax_models.py", old, new)
    assert saved.matches("score.bin") == {"a": "jax-export"}
    saved.matches_with_no_inputs("score.bin")
    saved.names_the_damage("score.bin")
