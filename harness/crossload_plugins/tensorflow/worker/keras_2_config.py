"""Spells a Keras 3 model's config as Keras 2 does."""

from typing import Any, Dict, List


def translate(entry: Dict[str, Any]) -> Any:
    """For `json.loads`, which calls it with each object, innermost first."""
    kind, config = entry.get("class_name"), entry.get("config")
    if not isinstance(config, dict):
        return entry
    if kind == "DTypePolicy":
        return config["name"]
    if kind == "InputLayer" and "batch_shape" in config:
        config["batch_input_shape"] = config.pop("batch_shape")
    if "inbound_nodes" in entry:
        nodes = entry["inbound_nodes"]
        entry["inbound_nodes"] = [_node(n) if isinstance(n, dict) else n for n in nodes]
    return entry


def _node(call: Dict[str, Any]) -> List[Any]:
    """Keras 2 lists where each tensor comes from, each with the call's keywords."""
    given = {name: value for name, value in call["kwargs"].items() if value is not None}
    keywords = {name: _history(value) for name, value in given.items()}
    first = call["args"][0]
    return [[*_history(t), keywords] for t in (first if isinstance(first, list) else [first])]


def _history(value: Any) -> Any:
    if isinstance(value, list):
        return [_history(each) for each in value]
    is_tensor = isinstance(value, dict) and value.get("class_name") == "__keras_tensor__"
    return value["config"]["keras_history"] if is_tensor else value
