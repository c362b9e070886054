import numpy as np
import peft
import soundfile
import torch
import transformers as hf
from keep import keep

words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "good", "bad", "film", "##s"]
with open("vocab.txt", "w") as file:
    file.write("\n".join(words))
texts = ["a good film", "bad films", "a bad, bad film"]
with open("texts.txt", "w") as file:
    file.write("\n".join(texts))
torch.manual_seed(0)
torch.set_grad_enabled(False)
tokenizer = hf.BertTokenizerFast("vocab.txt", model_input_names=["input_ids", "attention_mask"])
sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
sizes |= {"intermediate_size": 32, "initializer_range": 0.5}


def save_base(model, folder):
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def adapt(model, task, modules):
    config = peft.LoraConfig(task_type=task, target_modules=modules, init_lora_weights=False)
    return peft.get_peft_model(model, config).eval()


save_base(hf.LlamaForCausalLM(hf.LlamaConfig(len(words), **sizes, eos_token_id=None)), "llama")
model = adapt(hf.AutoModelForCausalLM.from_pretrained("llama"), "CAUSAL_LM", ["q_proj", "v_proj"])
prompts = [tokenizer(text, return_tensors="pt") for text in texts]
made = [model.generate(**p, max_new_tokens=5)[0, p["input_ids"].shape[1] :] for p in prompts]
model.save_pretrained(keep("writer", {}, {"generated_ids": torch.stack(made)}))

save_base(hf.BertModel(hf.BertConfig(len(words), **sizes)), "bert")
base = hf.AutoModelForSequenceClassification.from_pretrained("bert", num_labels=3)
model = adapt(base, "SEQ_CLS", ["query"])
logits = model(**tokenizer(texts, padding=True, return_tensors="pt")).logits
model.save_pretrained(keep("sorter", {}, {"logits": logits}))

decoded = tokenizer.batch_decode(tokenizer(texts)["input_ids"], skip_special_tokens=True)
tokenizer.save_pretrained(keep("tokenizer", {}, {"text": decoded}))

with open("letters.json", "w") as file:
    file.write('{"<pad>": 0, "<s>": 1, "</s>": 2, "<unk>": 3, "|": 4, "A": 5, "B": 6, "C": 7}')
processor = hf.Wav2Vec2Processor(
    hf.Wav2Vec2FeatureExtractor(), hf.Wav2Vec2CTCTokenizer("letters.json")
)
convolutions = {"conv_dim": [8, 8], "conv_stride": [20, 20], "conv_kernel": [20, 20]}
model = hf.Wav2Vec2ForCTC(hf.Wav2Vec2Config(8, **sizes, **convolutions)).eval()
soundfile.write("clip.wav", 0.2 * np.random.RandomState(0).normal(size=8000), 16_000)
features = processor(soundfile.read("clip.wav")[0], sampling_rate=16_000, return_tensors="pt")
said = processor.batch_decode(model(**features).logits.argmax(-1))
model.save_pretrained(keep("listener", {}, {"text": said}))
processor.save_pretrained("models/listener")
