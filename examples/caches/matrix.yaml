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
      - warm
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
  torch-cond: {recipe: torch_cond.py, writers: torch-2.14.1, cache: true}
  torch-function: {recipe: torch_function.py, writers: torch, cache: true}

# Real faults and gaps. Each is waived only while it fails in the way that is written here.
known:
  - cells: "mindspore-net/cache.new-shape/*"
    verdict: mismatch
    message: a stale hit
    reason: MindSpore's key leaves out the inputs' shapes, so the output keeps the old batch size.
  - cells: "mindspore-net/cache.new-constant/*"
    verdict: mismatch
    message: a stale hit
    reason: MindSpore's key is the source text, so a constant from a variable keeps its old value.
  - cells: "mindspore-net/cache.swapped-models/*"
    verdict: mismatch
    message: a stale hit
    reason: MindSpore numbers graphs in the order that they compile, so each gets the other's.
  - cells: "mindspore-branches/cache.warm/mindspore-2.10.0/mindspore-2.7.0"
    verdict: infer-error
    message: Unsupported op [LessScalar]
    reason: MindSpore's key leaves out its version, so 2.7 is handed an operator that it lacks.
  - cells: "mindspore-training/*/mindspore-2.10.0"
    verdict: write-error
    message: set_param_ps
    reason: The last release with a parameter server is 2.7.0.
  - cells: "torch-cond/*"
    verdict: cache-error
    message: should have hit the cache
    reason: Inductor never caches a graph with torch.cond in it.
