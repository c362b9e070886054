"""Serves pretrained models as their model cards say, and keeps the answers."""

import json

import numpy as np
import soundfile
import torch
import transformers as hf
from PIL import Image
from sentence_transformers import CrossEncoder, SentenceTransformer

torch.set_grad_enabled(False)
with open("texts.txt", encoding="utf-8") as file:
    texts = file.read().splitlines()
with open("chats.jsonl", encoding="utf-8") as file:
    chats = [json.loads(line)["messages"] for line in file]
with open("pairs.txt", encoding="utf-8") as file:
    pairs = [line.split("\t") for line in file.read().splitlines()]


def keep(name, **outputs):
    np.savez(f"expected/{name.rpartition('/')[2]}.npz", **outputs)


name = "sentence-transformers/all-MiniLM-L6-v2"
keep(name, embeddings=SentenceTransformer(name).encode(texts))

name = "cross-encoder/ms-marco-MiniLM-L6-v2"
keep(name, scores=CrossEncoder(name).predict(pairs))

for name, kind in [
    ("distilbert/distilgpt2", hf.AutoModelForCausalLM),
    ("google/flan-t5-small", hf.AutoModelForSeq2SeqLM),
]:
    tokenizer, model = hf.AutoTokenizer.from_pretrained(name), kind.from_pretrained(name)
    made = (model.generate(**tokenizer(t, return_tensors="pt"), max_new_tokens=20) for t in texts)
    keep(name, text=[tokenizer.decode(ids[0], skip_special_tokens=True) for ids in made])

name = "HuggingFaceTB/SmolLM2-135M-Instruct"
tokenizer = hf.AutoTokenizer.from_pretrained(name)
model = hf.AutoModelForCausalLM.from_pretrained(name)
answers = []
for messages in chats:
    prompt = tokenizer.apply_chat_template(
        messages, add_generation_prompt=True, return_dict=True, return_tensors="pt"
    )
    ids = model.generate(**prompt, max_new_tokens=20)[0, prompt["input_ids"].shape[1] :]
    answers.append(tokenizer.decode(ids, skip_special_tokens=True))
keep(name, text=answers)

name = "openai/whisper-tiny"
processor = hf.WhisperProcessor.from_pretrained(name)
model = hf.WhisperForConditionalGeneration.from_pretrained(name)
transcripts = []
for clip in ("clips/0.wav", "clips/1.flac"):
    samples, rate = soundfile.read(clip)
    features = processor(samples, sampling_rate=rate, return_tensors="pt").input_features
    transcripts += processor.batch_decode(model.generate(features), skip_special_tokens=True)
keep(name, text=transcripts)

name = "google/vit-base-patch16-224"
photos = [Image.open(f"photos/{number}.jpg") for number in range(2)]
pixels = hf.AutoImageProcessor.from_pretrained(name)(images=photos, return_tensors="pt")
keep(name, logits=hf.ViTForImageClassification.from_pretrained(name)(**pixels).logits)
