"""Makes a default config tiny. It goes by the settings' names, which architectures share."""

import inspect
import re
from typing import Any, Dict, Mapping, Optional, Set

from transformers import PretrainedConfig

_VOCABULARY = 256
# Special tokens that lie past the end of the vocabulary are moved to its upper half.
PLAIN_TOKENS = _VOCABULARY // 2

_LAYERS = r"(num|n)_(\w+_)?layers?|(en|de)coder_layers|depth"
_HEADS = r"(\w+_)?(num|n)_(\w+_)?heads?|\w+_attention_heads"
_WIDTH = r"(\w+_)?(hidden_size|hidden_dim|embed_dim|embedding_(size|dim))|d_model|n_embd"
_TOKEN = r"\w*token_(id|index)|pad_index"

# The most that a setting may be, by a pattern for its name. The first to match counts.
Limits = Mapping[str, int]
_LENGTHS: Limits = {
    r"first_k_dense_replace|attn_layer_offset|n_group|topk_group": 1,
    r"num_(kv_shared|nextn_predict)_layers": 0,
    _LAYERS: 2,
    r"(\w+_)?depths|num_blocks|layers_per_block": 1,
    r"(\w+_)?vocab_size(_\w+)?": _VOCABULARY,
    r"(\w+_)?(intermediate_size|ffn_dim|ffn_hidden_size)(_\w+)?|d_ff|dff|d_inner|n_inner": 48,
    r"num_experts_per_tok|moe_topk|moe_k|top_k_experts": 2,
    r"(num|n|moe_num)_(local_|routed_)?experts": 4,
    r"max_position_embeddings|n_positions|max_seq_len|max_(source|target)_positions": 128,
    # Shorter than the inputs, so that it has an effect.
    r"sliding_window": 4,
}
_NARROW: Limits = {
    _HEADS: 2,
    _WIDTH: 32,
    r"(\w+_)?head_(dim|size)|d_kv|d_head|kv_channels|(kv|q)_lora_rank": 16,
    r"d_embed|dim|emb_dim|projection_dim|word_embed_proj_dim": 32,
    r"conv_dim|hidden_sizes|embed_dims|(proj_)?codevector_dim": 32,
    r"rotary_dim|num_groups": 8,
    r"num_conv_pos_embeddings": 16,
}
# Tried in turn, since some architectures tie their sizes together in ways of their own.
WAYS = (
    {**_LENGTHS, **_NARROW, "image_size": 64},
    {**_LENGTHS, **_NARROW},
    # Some rotary embeddings are laid out for heads of 128.
    {**_LENGTHS, _HEADS: 2, _WIDTH: 256},
    _LENGTHS,
)


def shrink(config: Any, limits: Limits) -> Any:
    """A new config, so that its constructor works out what follows from the sizes."""
    return type(config)(**_arguments(config, limits, {}))


def _arguments(config: Any, limits: Limits, given: Dict[str, Any]) -> Dict[str, Any]:
    settings = {name: value for name, value in vars(config).items() if not name.startswith("_")}
    parameters = _parameters(type(config))
    depths = [settings.get(name) for name in parameters if re.fullmatch(_LAYERS, name)]
    for name, value in settings.items():
        if isinstance(value, PretrainedConfig):
            # With what its parent had set in it.
            given[name] = _arguments(value, limits, value.to_diff_dict())
            continue
        limit = next((most for key, most in limits.items() if re.fullmatch(key, name)), None)
        is_token = re.fullmatch(_TOKEN, name)
        new = _token(value) if is_token else _capped(value, limit)
        if isinstance(new, list) and len(new) in depths and len(new) > 4:
            new = _two_kinds(new)
        if new != value and (is_token or name in parameters):
            given[name] = new
        elif new != value:  # The constructor works it out.
            given.pop(name, None)
    # Heads that shared their keys go on sharing them.
    if given.get("num_key_value_heads") == 2 == given.get("num_attention_heads"):
        is_shared = config.num_key_value_heads < config.num_attention_heads
        given["num_key_value_heads"] = 1 if is_shared else 2
    return given


def _parameters(kind: Any) -> Set[str]:
    return {name for base in kind.__mro__ for name in inspect.signature(base.__init__).parameters}


def _capped(value: Any, limit: Optional[int]) -> Any:
    if isinstance(value, (list, tuple)):
        return type(value)(_capped(item, limit) for item in value)
    return min(value, limit) if type(value) is int and limit is not None else value


def _token(value: Any) -> Any:
    if isinstance(value, list):
        return [_token(item) for item in value]
    is_outside = isinstance(value, int) and value >= _VOCABULARY
    return PLAIN_TOKENS + value % PLAIN_TOKENS if is_outside else value


def _two_kinds(per_layer: Any) -> Any:
    """Where layers differ, as with sliding and full attention, keep one of each."""
    first = per_layer[0]
    return [first, next((kind for kind in per_layer if kind != first), first)]
