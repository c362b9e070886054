import torch
import transformers
from keep import keep

words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "good", "bad", "film", "##s"]
with open("vocab.txt", "w") as file:
    file.write("\n".join(words))
texts = ["a good film", "bad films", "a bad, bad film"]
with open("reviews.csv", "w") as file:
    file.write("review\n" + "".join(f'"{text}"\n' for text in texts))

torch.manual_seed(0)
torch.set_grad_enabled(False)
tokenizer = transformers.BertTokenizerFast("vocab.txt")
sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
config = transformers.BertConfig(len(words), **sizes, intermediate_size=32, initializer_range=0.5)
model = transformers.BertForSequenceClassification(config).eval()
tokens = tokenizer(texts, padding=True, return_tensors="pt")
answer = {"logits": model(**tokens).logits}
keep("reviews", {}, {**answer, "input_ids": tokens["input_ids"]})
model.save_pretrained(keep("bert", dict(tokens), answer))
tokenizer.save_pretrained("models/bert")
model.save_pretrained(keep("pickled", dict(tokens), answer), safe_serialization=False)
