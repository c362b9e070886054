"""Runs pretrained models in a plain way, as they are and with planted changes.

The old side keeps each model's outputs, and those with its weights nudged. It also exports the
ONNX models. The new side keeps the outputs after the upgrade, with and without each plant.
"""

import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import transformers
from huggingface_hub import snapshot_download

from crossload_plugins.onnx.worker import nudging as onnx_nudging
from crossload_plugins.torch.worker import adapter
from crossload_worker.sdk.nudging import Mover

TEXTS = ["The night train to Vienna was two hours late again.", "What does a heat pump cost?"]
MODELS = {
    "minilm": ("sentence-transformers/all-MiniLM-L6-v2", "text"),
    "e5": ("intfloat/e5-small-v2", "text"),
    "reranker": ("cross-encoder/ms-marco-MiniLM-L6-v2", "text"),
    "sst2": ("distilbert/distilbert-base-uncased-finetuned-sst-2-english", "text"),
    "distilgpt2": ("distilbert/distilgpt2", "text"),
    "flan-t5": ("google/flan-t5-small", "text"),
    "resnet-18": ("timm/resnet18.a1_in1k", "image"),
    "resnet-50": ("microsoft/resnet-50", "image"),
    "dinov2": ("facebook/dinov2-small", "image"),
    "whisper": ("openai/whisper-tiny", "speech"),
    "wav2vec2": ("facebook/wav2vec2-base-960h", "speech"),
}
EXPORTED = ["minilm", "resnet-18"]


def load(name):
    folder = Path("models", name)
    if not folder.exists():
        files = ["*.json", "*.txt", "*.model", "model.safetensors"]
        shutil.copytree(snapshot_download(MODELS[name][0], allow_patterns=files), folder)
    if MODELS[name][0].startswith("timm/"):
        import timm

        return timm.create_model("resnet18", checkpoint_path=folder / "model.safetensors").eval()
    kind = transformers.AutoConfig.from_pretrained(folder).architectures[0]
    return getattr(transformers, kind).from_pretrained(folder).eval()


def make_inputs(name):
    folder, kind = f"models/{name}", MODELS[name][1]
    if kind == "text":
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        made = tokenizer(TEXTS, padding=True, return_tensors="np")
        return {key: made[key] for key in ("input_ids", "attention_mask")}
    if kind == "image":
        coarse = torch.from_numpy(np.random.RandomState(0).normal(size=(2, 3, 9, 9))).float()
        return {
            "pixel_values": torch.nn.functional.interpolate(coarse, 112, mode="bicubic").numpy()
        }
    seconds = np.arange(16_000) / 16_000
    chirp = 0.3 * np.sin(2 * np.pi * (300 + 200 * seconds) * seconds)
    extractor = transformers.AutoFeatureExtractor.from_pretrained(folder)
    return dict(extractor([chirp], sampling_rate=16_000, return_tensors="np"))


def forward(model, inputs):
    tensors = {key: torch.as_tensor(values) for key, values in inputs.items()}
    if not hasattr(model, "config"):
        return {"logits": model(*tensors.values())}
    if model.config.is_encoder_decoder:
        shape = len(next(iter(inputs.values()))), 1
        tensors["decoder_input_ids"] = torch.full(shape, model.config.decoder_start_token_id)
    return {key: value for key, value in model(**tensors).items() if torch.is_tensor(value)}


@contextmanager
def changed(changes):
    before = [getattr(owner, key) for owner, key, _ in changes]
    for owner, key, value in changes:
        setattr(owner, key, value)
    yield
    for (owner, key, _), value in zip(changes, before, strict=True):
        setattr(owner, key, value)


def find_plants(model):
    """For each plant that applies, the attributes that it sets."""
    modules = list(model.modules())
    norms = [(m, key) for m in modules for key in ("eps", "variance_epsilon") if hasattr(m, key)]
    gelus = [m for m in modules if "GELU" in type(m).__name__]
    is_tanh = any("New" in type(m).__name__ for m in gelus)
    other = torch.nn.GELU("none" if is_tanh else "tanh").forward
    # A weight that was published in float16 is not changed by that rounding.
    matrices = [p for p in model.parameters() if p.dim() > 1 and (p.half() != p).any()]
    # A key's bias has no effect on attention.
    named = model.named_parameters()
    biases = [p for n, p in named if n.endswith("bias") and ".k" not in n and p.any()]
    plants = {
        "epsilon": [(m, key, 1e-6 if getattr(m, key) == 1e-5 else 1e-5) for m, key in norms],
        "gelu": [(m, "forward", other) for m in gelus],
        "float16": [(p, "data", p.data.half().float()) for p in matrices[len(matrices) // 2 :][:1]],
        "bias": [(p, "data", torch.zeros_like(p)) for p in biases[len(biases) // 2 :][:1]],
    }
    return {plant: changes for plant, changes in plants.items() if changes}


class Exportable(torch.nn.Module):
    def __init__(self, model, names):
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *tensors):
        return tuple(forward(self.model, dict(zip(self.names, tensors, strict=True))).values())


def export(model, inputs, path):
    tensors = tuple(map(torch.as_tensor, inputs.values()))
    names = {"input_names": list(inputs), "output_names": list(forward(model, inputs))}
    torch.onnx.export(Exportable(model, list(inputs)).eval(), tensors, path, **names)


def open_session(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(str(path), options)


def run_session(session, inputs):
    return dict(
        zip(
            (output.name for output in session.get_outputs()),
            session.run(None, inputs),
            strict=True,
        )
    )


def keep(name, label, outputs):
    Path("outputs", name).mkdir(parents=True, exist_ok=True)
    np.savez(f"outputs/{name}/{label}", **{k: np.asarray(v) for k, v in outputs.items()})


def before(name, model, runs):
    inputs = make_inputs(name)
    np.savez(f"inputs/{name}", **inputs)
    keep(name, "old", forward(model, inputs))
    if name in EXPORTED:
        export(model, inputs, path := f"models/{name}-onnx.onnx")
        for plant, changes in find_plants(model).items():
            with changed(changes):
                export(model, inputs, f"models/{name}-onnx.{plant}.onnx")
        keep(f"{name}-onnx", "old", run_session(open_session(path), inputs))
        for seed in range(1, runs + 1):
            session = onnx_nudging.nudge(open_session(path), Mover(seed))
            keep(f"{name}-onnx", f"nudged-{seed}", run_session(session, inputs))
    for seed in range(1, runs + 1):
        keep(name, f"nudged-{seed}", forward(adapter.nudge(load(name), Mover(seed)), inputs))


def after(name, model):
    inputs = dict(np.load(f"inputs/{name}.npz"))
    keep(name, "new", forward(model, inputs))
    for plant, changes in find_plants(model).items():
        with changed(changes):
            keep(name, f"plant-{plant}", forward(model, inputs))
    for path in Path("models").glob(f"{name}-onnx.*"):
        label = f"plant-{path.suffixes[0][1:]}" if len(path.suffixes) > 1 else "new"
        keep(f"{name}-onnx", label, run_session(open_session(path), inputs))


def main(side, runs):
    torch.set_grad_enabled(False)
    for folder in ("models", "inputs"):
        Path(folder).mkdir(exist_ok=True)
    for name in MODELS:
        if side == "old":
            before(name, load(name), runs)
        else:
            after(name, load(name))
