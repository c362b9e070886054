# Every compile-cache scenario, in MindSpore and in torch.compile. `nox -s caches` runs it.

environments:
  mindspore:
    versions: ["2.7.0", "2.10.0"]
  torch:
    versions: ["2.5.1", "2.14.1"]

defaults: {rollback: true}

cases:
  mindspore-net:
    recipe: mindspore_net.py
    formats: [mindspore-checkpoint]
    writers: mindspore
    cache:
      - warm
      - loaded-weights
      - moved-cwd
      - new-weights
      - new-shape
      - new-constant: {variables: {SCALE: "3"}}
      - other-model: {recipe: mindspore_branches.py}
      - two-models: {recipe: mindspore_branches.py}
      - swapped-models: {recipe: mindspore_branches.py}
      - truncated
  mindspore-branches: {recipe: mindspore_branches.py, writers: mindspore, cache: true}
  mindspore-function: {recipe: mindspore_function.py, writers: mindspore, cache: true}
  mindspore-training:
    recipe: mindspore_training.py
    writers: mindspore
    cache: parameter-server

  torch-net:
    recipe: torch_net.py
    formats: [torch-state-dict]
    writers: torch-2.14.1
    cache:
      - loaded-weights
      - moved-cwd
      - new-weights
      - new-shape
      - new-constant: {variables: {SCALE: "3"}}
      - other-model: {recipe: torch_branches.py}
      - two-models: {recipe: torch_branches.py}
      - swapped-models: {recipe: torch_branches.py}
      - truncated
  torch-branches: {recipe: torch_branches.py, writers: torch-2.14.1, cache: true}
  torch-function: {recipe: torch_function.py, writers: torch, cache: true}
