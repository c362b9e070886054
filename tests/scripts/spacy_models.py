import spacy
from keep import keep
from spacy.training import Example

texts = ["Anna flew to Oslo, happily.", "Nothing works in Lima", "Bo loves it"]
with open("texts.txt", "w") as file:
    file.write("\n".join(texts))
notes = [
    {"entities": [(0, 4, "WHO"), (13, 17, "WHERE")], "cats": {"good": 1, "bad": 0}},
    {"entities": [(17, 21, "WHERE")], "cats": {"good": 0, "bad": 1}},
    {"entities": [(0, 2, "WHO")], "cats": {"good": 1, "bad": 0}},
]
spacy.util.fix_random_seed(0)
nlp = spacy.blank("en")
nlp.add_pipe("ner")
nlp.add_pipe("textcat")
examples = [Example.from_dict(nlp.make_doc(t), n) for t, n in zip(texts, notes, strict=True)]
nlp.initialize(lambda: examples)
for _ in range(12):
    nlp.update(examples)
docs = list(nlp.pipe(texts))
answer = {
    "tokens": [" ".join(token.text for token in doc) for doc in docs],
    "entities": [" ".join(f"{e.text}/{e.label_}@{e.start_char}" for e in d.ents) for d in docs],
    **{f"cats.{name}": [float(doc.cats[name]) for doc in docs] for name in ("bad", "good")},
}
nlp.to_disk(keep("reviews", {}, answer))
