"""Devices, variants and environments that exist already, as matrix.yaml spells them."""

import pytest

from crossload import config
from crossload.planning.plan import plan
from crossload.runtimes.gpus import Gpu, Gpus
from crossload.util.errors import UsageError
from support import fake_gpus


@pytest.fixture
def load(project, monkeypatch):
    monkeypatch.chdir(project.root)
    for name in ("net.py", "other.py"):
        project.write(name, "")

    def load(environments, case='writers: "*", readers: "*"'):
        text = f"environments: {{{environments}}}\ncases: {{a: {{recipe: net.py, {case}}}}}\n"
        return config.load(project.write("matrix.yaml", text))

    return load


def names(matrix):
    return [environment.name for environment in matrix.environments]


def test_each_version_runs_on_each_device_in_each_variant_from_one_lock_a_device(load):
    matrix = load("torch: {versions: 2.6.0, devices: [cpu, cuda], variants: {t: {threads: 4}}}")
    assert {e.name: e.lock_name for e in matrix.environments} == {
        "torch-2.6.0": "torch-2.6.0",
        "torch-2.6.0-t": "torch-2.6.0",
        "torch-2.6.0-cuda": "torch-2.6.0-cuda",
        "torch-2.6.0-cuda-t": "torch-2.6.0-cuda",
    }
    cpu, threaded, cuda, _ = matrix.environments
    assert (cpu.variables, threaded.variables) == ({}, {"OMP_NUM_THREADS": "4"})
    assert (cpu.conda, cpu.packages) == (("pytorch=2.6.0=cpu*",), ())
    assert (cuda.conda, cuda.packages) == ((), ("torch==2.6.0",))


def test_a_device_can_be_kept_to_some_versions(load):
    matrix = load('mxnet: {versions: [1.5.1, 1.9.1], devices: {cpu: "*", cuda: 1.9.*}}')
    assert names(matrix) == ["mxnet-1.5.1", "mxnet-1.9.1", "mxnet-1.9.1-cuda"]


def test_a_release_with_no_cuda_build_is_unavailable(load):
    (only,) = load("mxnet: {versions: 1.1.0, devices: cuda}").environments
    assert only.unavailable == "the catalogue has no CUDA build of mxnet 1.1.0"


def test_a_key_selects_its_cpu_environment_or_else_its_only_one(load):
    both = "a: {packages: torch, devices: [cpu, cuda]}, b: {packages: torch, devices: cuda}"
    (case,) = load(both, "writers: a, readers: b").cases
    assert [e.name for e in (*case.writers, *case.readers)] == ["a", "b-cuda"]


def test_a_selector_can_leave_environments_out(load):
    family = "torch: {versions: [2.5.1, 2.6.0], devices: [cpu, cuda]}"
    (case,) = load(family, 'writers: ["!*-cuda", torch], readers: torch').cases
    assert [e.name for e in case.writers] == ["torch-2.5.1", "torch-2.6.0"]


def test_the_default_tolerance_is_the_loosest_that_applies(load):
    variants = "{t: {threads: 2}, h: {precision: float16}, b: {precision: bfloat16}}"
    family = f"torch: {{versions: 2.6.0, devices: [cpu, cuda], variants: {variants}}}"
    cells = plan(load(family, "writers: torch-2.6.0, readers: torch"))
    least = {c.reader.name.removeprefix("torch-2.6.0"): c.tolerance.floor for c in cells}
    assert least[""] == least["-t"] == (0, 0)
    assert least["-cuda"] == least["-h"] == least["-cuda-h"] == (1e-3, 1e-3)
    assert least["-b"] == least["-cuda-b"] == (1.6e-2, 1e-2)


def test_tf32_is_asked_only_of_a_gpu(load):
    family = "torch: {versions: 2.6.0, devices: [cpu, cuda]}"
    cells = plan(load(family, "writers: torch-2.6.0, readers: torch, tf32: true"))
    assert [c.actual.source.settings for c in cells] == [{}, {"device": "cuda", "tf32": True}]


def test_scenarios_run_in_each_writer_and_readers_meet_the_plain_cache(load):
    case = "writers: torch, cache: [warm, {other-model: {recipe: other.py}}]"
    cells = plan(load("torch: {versions: [2.5.1, 2.6.0]}", case))
    assert [(c.id, c.cache.warm) for c in cells] == [
        ("a/cache.warm/torch-2.5.1/torch-2.5.1", "hit"),
        ("a/cache.warm/torch-2.5.1/torch-2.6.0", "either"),
        ("a/cache.warm/torch-2.6.0/torch-2.6.0", "hit"),
        ("a/cache.other-model/torch-2.5.1/torch-2.5.1", "miss"),
        ("a/cache.other-model/torch-2.6.0/torch-2.6.0", "miss"),
    ]
    assert len({cell.cache.cold for cell in cells}) == 2
    assert {cell.tolerance.floor for cell in cells} == {(1e-4, 1e-4)}


@pytest.mark.parametrize(
    ("environment", "case", "said"),
    [
        ("torch: {versions: 2.6.0, devices: gpu}", "", "unknown device `gpu`"),
        ("torch: {versions: 2.6.0, devices: []}", "", "`devices` is empty"),
        ("torch: {versions: 2.6.0, devices: {cuda: 2.7.0}}", "", "matches none of the `versions`"),
        ("scikit-learn: {versions: 1.5.2, devices: cuda}", "", "no package with a CUDA variant"),
        ("e: {packages: torch, variants: {x: {thread: 2}}}", "", "Did you mean `threads`"),
        ("e: {packages: torch, variants: {x: }}", "", "the variant `x` needs one of"),
        ("e: {packages: torch, precision: half}", "", "Choose from: float16, bfloat16"),
        ("e: {interpreter: python, packages: torch}", "", "so it takes no `packages`"),
        ("e: {image: x}", "cache: moved_cwd", "Did you mean `moved-cwd`"),
        ("e: {image: x}", "cache: new-constant", "needs `variables`"),
        ("e: {image: x}", "cache: [warm, warm]", "listed twice"),
        ("e: {image: x}", "cache: {two-models: {recipe: net.py}}", "must be another file"),
        ("e: {image: x}", "cache: true, convert: {to: onnx}", "both `cache` and `convert`"),
    ],
)
def test_a_mistake_is_named_with_its_line(load, environment, case, said):
    with pytest.raises(UsageError, match=r"^matrix.yaml:\d") as error:
        load(environment, f'writers: "*", readers: "*", {case}')
    assert said in str(error.value)


@pytest.mark.parametrize(
    ("visible", "chosen", "found"),
    [
        (None, [], ["GPU-aa0", "GPU-aa1"]),
        ("1", [], ["GPU-aa1"]),
        ("GPU-aa1, 0", [], ["GPU-aa1", "GPU-aa0"]),
        ("MIG-7", [], ["MIG-7"]),
        ("", [], []),
        ("-1", [], []),
        ("0", ["1", "5"], ["GPU-aa1", "5"]),
    ],
)
def test_which_gpus_a_run_may_use(tmp_path, monkeypatch, visible, chosen, found):
    monkeypatch.setenv("PATH", fake_gpus(tmp_path, 2))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    gpus = Gpus(chosen).found
    assert [gpu.id for gpu in gpus] == found
    assert all(g == Gpu(g.id, "Test GPU", "580.1") for g in gpus if g.id.startswith("GPU-"))
