"""Arrays, images and generators."""

import numpy as np
import pytest
from PIL import Image

from crossload.util.errors import UsageError
from crossload_worker.base import scope


def test_arrays_by_name_and_without(project, inputs):
    np.save(project.root / "x.npy", np.eye(2))
    np.savez_compressed(project.root / "both.npz", a=[1], b=[2])
    assert inputs("x.npy")["input"].tolist() == [[1, 0], [0, 1]]
    assert {name: t.tolist() for name, t in inputs("both.npz").items()} == {"a": [1], "b": [2]}
    named = inputs("{b: both.npz, c: x.npy}")
    assert (named["b"].tolist(), named["c"].shape) == ([2], (2, 2))


def test_an_array_of_objects_is_not_unpickled(project, inputs):
    np.save(project.root / "x.npy", np.array([{}], object))
    with pytest.raises(UsageError, match="pickle"):
        inputs("x.npy")


@pytest.mark.parametrize(
    ("kind", "dtype", "low", "high", "mean"),
    [
        ("uniform", "float32", 0, 1, 0.5),
        ("uniform, low: -3, high: -1, dtype: float64", "float64", -3, -1, -2),
        ("normal, mean: 5, std: 0.1", "float32", 4.6, 5.4, 5),
        ("pixels", "float32", 0, 255, 127.5),
        ("pixels, dtype: uint8", "uint8", 0, 255, 127.5),
        ("ramp", "float32", 1, 10_000, 5000.5),
        ("integers, low: 2, high: 5", "int64", 2, 4, 3),
        ("constant, value: -1/2", "float32", -0.5, -0.5, -0.5),
    ],
)
def test_generators(inputs, kind, dtype, low, high, mean):
    values = inputs(f"{{generate: {kind}, shape: [100, 100]}}")["input"]
    assert (values.shape, values.dtype) == ((100, 100), dtype)
    found = values.min(), values.max(), values.mean()
    assert found == pytest.approx((low, high, mean), abs=(high - low) / 10)


def test_generators_follow_the_seed_and_the_name(inputs):
    pair = "{a: {generate: normal, shape: 3}, b: {generate: normal, shape: 3}}"
    first, again, other = (inputs(pair, f"seed: {seed}") for seed in (1, 1, 2))
    assert first["a"].tolist() == again["a"].tolist() != other["a"].tolist()
    assert first["a"].tolist() != first["b"].tolist()


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("{generate: gaussian, shape: 1}", "unknown generator"),
        ("{generate: normal}", "needs its `shape`"),
        ("{generate: normal, shape: [100000, 100000]}", "over the limit"),
        ("{generate: uniform, shape: 1, low: 1, high: 0}", "`low` must be below"),
        ("{path: model.bin, resize: 8}", "is not an image"),
    ],
)
def test_mistakes(inputs, value, cause):
    with pytest.raises(UsageError, match=cause):
        inputs(value)


@pytest.fixture
def photos(project):
    """Red rises to the right and green downwards. The second is upright only by its EXIF."""
    folder = project.root / "photos"
    folder.mkdir()
    rows, columns = np.mgrid[:4, :8]
    image = Image.fromarray(np.dstack([10 * columns, 10 * rows, 0 * rows + 255]).astype("uint8"))
    image.save(folder / "a.png")
    exif = Image.Exif()
    exif[0x0112] = 6
    image.rotate(90, expand=True).convert("RGBA").save(folder / "b.PNG", exif=exif)
    (folder / "labels.txt").write_text("cat\ndog\n")
    (folder / ".DS_Store").write_bytes(b"\0")
    return folder


def test_a_folder_is_a_batch_between_0_and_1(inputs, photos):
    batch = inputs("photos")["input"]
    assert (batch.shape, batch.dtype) == ((2, 3, 4, 8), "float32")
    np.testing.assert_array_equal(batch[0], batch[1])
    np.testing.assert_allclose(batch[0, :, 1, 2], [20 / 255, 10 / 255, 1], rtol=1e-6)


def test_crop_layout_colour_offset_and_scale(inputs, photos):
    settings = "crop: 2, layout: NHWC, colour: BGR, offset: [255, 10, 0], scale: 1/10"
    assert inputs(f"{{path: photos/a.png, {settings}}}")["input"].tolist() == [
        [[[0, 0, 3], [0, 0, 4]], [[0, 1, 3], [0, 1, 4]]]
    ]


@pytest.mark.parametrize(
    ("settings", "shape"),
    [("resize: 2", (2, 3, 2, 4)), ("resize: [5, 3], colour: grey", (2, 1, 5, 3))],
)
def test_resizing(inputs, photos, settings, shape):
    assert inputs(f"{{path: photos, {settings}}}")["input"].shape == shape


def test_images_that_make_no_batch(inputs, photos):
    Image.new("RGB", (3, 3)).save(photos / "c.jpg")
    with pytest.raises(UsageError, match=r"a\.png and photos/c\.jpg differ in size"):
        inputs("photos")
    with pytest.raises(UsageError, match=r"c\.jpg is 3 by 3, too small to crop"):
        inputs("{path: photos, crop: 4}")
    (photos / "c.jpg").write_text("<html>")
    with pytest.raises(UsageError, match=r"Cannot read photos/c\.jpg as an image"):
        inputs("photos")


@pytest.mark.parametrize(
    "settings", ["resize: 3, crop: 2, colour: BGR", "colour: grey, dtype: uint8"]
)
def test_with_no_pillow_the_host_makes_the_same_batch_and_says_so(
    inputs, photos, without, settings
):
    own = inputs(f"{{path: photos, {settings}}}")["input"]
    assert not scope.left_out
    without("PIL")
    np.testing.assert_array_equal(
        inputs(f"{{path: photos, {settings}}}")["input"], own, strict=True
    )
    assert "has no Pillow" in scope.left_out[0]
