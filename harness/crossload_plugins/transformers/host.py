"""What the host knows of Hugging Face's folders, and of its hub."""

from functools import partial

from crossload.plugin import (
    Adapter,
    Format,
    KnownChange,
    Migrate,
    Option,
    Pickled,
    Plugin,
    Recogniser,
    Rewrite,
    Suite,
    TakesText,
)
from crossload_plugins.transformers import folders
from crossload_plugins.transformers.processors import imitate_processor

_TOKENS = Option("max_new_tokens", "number", "N", "that a Hugging Face model generates")
_BASE = Option("base", "text", "MODEL", "of a PEFT adapter, if not the one it names", locates=True)
_DTYPE = Option("dtype", "text", "DTYPE", "to load a Hugging Face model in, such as float32")
_NARROWER = r"expected float32 \(.*\), got b?float16|should be the same|have the same dtype"
_REWRITES = [
    Rewrite(
        worker="float32_config",
        formats=["huggingface"],
        symptom=_NARROWER,
        what="write float32 into config.json as its dtype",
    ),
    Rewrite(
        worker="plain_tokenizer",
        formats=["huggingface", "tokenizer"],
        symptom="is the first to differ",
        what="write PreTrainedTokenizerFast into tokenizer_config.json as its class",
    ),
    Rewrite(
        worker="known_peft_keys",
        formats=["peft"],
        symptom="unexpected keyword argument",
        what="drop the keys of adapter_config.json that this PEFT does not know",
    ),
]
_CHANGES = [
    KnownChange(
        package="transformers",
        since="5",
        what="transformers 5 loads a model in the dtype that it was saved in, and 4 in float32",
        symptom=_NARROWER,
        setting="from_pretrained(..., dtype=torch.float32), which is `dtype: float32` in a case",
        options={"dtype": "float32"},
    ),
    KnownChange(
        package="transformers",
        since="5.7",
        what="from transformers 5.7 on, decode() can leave the spaces in front of punctuation",
        symptom="it is their decoding that differs",
    ),
]
_format = partial(
    Format, is_folder=True, takes_text=TakesText.ALWAYS, migrate=Migrate.NEVER, takes_links=True
)

PLUGIN = Plugin(
    api=1,
    package=__package__,
    formats=[
        _format(
            name="huggingface",
            worker="pretrained",
            file="model",
            framework="transformers",
            needs=["torch"],
            options=[_TOKENS, _DTYPE],
            provenance=folders.read_model,
        ),
        _format(
            name="peft",
            worker="peft_adapter",
            framework="peft",
            needs=["transformers", "torch"],
            saves=False,
            options=[_TOKENS, _BASE],
            bases=folders.find_base,
            provenance=folders.read_adapter,
        ),
        _format(
            name="tokenizer",
            worker="tokenizer",
            framework="transformers",
            saves=False,
            provenance=folders.read_tokenizer,
        ),
    ],
    recognisers=[Recogniser(folders.sniff, 20), Recogniser(folders.sniff_tokenizer, 40)],
    pickled=[
        Pickled(module="sentence_transformers", distribution="sentence-transformers", priority=59),
        Pickled(module="transformers", distribution="transformers", priority=60),
    ],
    # Their models are PyTorch modules too.
    adapters=[
        Adapter(
            name="sentence-transformers",
            worker="sentences",
            module="sentence_transformers",
            priority=19,
        ),
        Adapter(name="transformers", worker="adapter", module="transformers", priority=20),
    ],
    changes=_CHANGES,
    rewrites=_REWRITES,
    suites=[
        Suite(
            name="transformers",
            worker="suite",
            formats=["huggingface"],
            unit="architectures",
            needs=["torch"],
        )
    ],
    hubs={"hf": f"{__package__}.hub:fetch"},
    image_processor=imitate_processor,
    # A model must load from its own files, in the local runtime too.
    variables={"HF_HUB_OFFLINE": "1"},
)
