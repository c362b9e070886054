def test_entities_and_categories(save):
    saved = save("spacy_models.py", ["spacy==3.7.5"], ["spacy==3.8.11"])
    assert saved.matches("reviews", inputs="texts.txt") == {"a": "spacy"}
    saved.matches_with_no_inputs("reviews")
    saved.names_the_damage("reviews")
    assert saved.recorded("reviews") == ["spacy==3.7.5"]
