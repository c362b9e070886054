"""What the host knows of TensorFlow's formats and converters."""

from functools import partial

from crossload.plugin import (
    Adapter,
    Command,
    Converter,
    Format,
    KnownChange,
    Layers,
    Migrate,
    Option,
    Plugin,
    Recogniser,
    Repair,
    Suite,
)
from crossload_plugins.tensorflow import files
from crossload_plugins.tensorflow.tf2onnx.arguments import add_arguments

_TAGS = Option("tags", "list", "TAG", "of a SavedModel's graph")
_SIGNATURE = Option("signature", "text", "NAME", "of a SavedModel or a TFLite model")
_LOADING = [
    Option("compile", "boolean", "BOOL", "for Keras's load_model (default: as the writer needs)"),
    Option("safe_mode", "boolean", "BOOL", "the same"),
]
_KERAS = ["keras", "keras-h5", "keras-weights"]
_format = partial(Format, framework="tensorflow", image_layout="NHWC")

PLUGIN = Plugin(
    api=1,
    package=__package__,
    formats=[
        _format(
            name="keras",
            worker="keras",
            file="model.keras",
            options=_LOADING,
            provenance=files.read_keras,
        ),
        _format(
            name="keras-h5",
            worker="keras",
            file="model.h5",
            options=_LOADING,
            provenance=files.read_keras,
            repair=Repair("keras", "its optimizer and the arguments that Keras no longer has"),
        ),
        _format(
            name="keras-weights",
            worker="keras_weights",
            file="model.weights.h5",
            weights=True,
            provenance=files.read_keras,
        ),
        _format(
            name="saved-model",
            worker="saved_model",
            file="model",
            is_folder=True,
            options=[_TAGS, _SIGNATURE],
            locate=files.locate_saved_model,
            provenance=files.read_meta_graph,
            migrate=Migrate.SERVING,
            usage="load it with tf.saved_model.load, and call its signature",
        ),
        _format(
            name="frozen-graph",
            worker="frozen_graph",
            file="model.pb",
            runs_recipes=True,
            migrate=Migrate.NEVER,
        ),
        _format(
            name="tf-checkpoint",
            worker="tf_checkpoint",
            file="model.meta",
            runs_recipes=True,
            locate=files.locate_checkpoint,
            provenance=files.read_meta_graph,
            migrate=Migrate.NEVER,
        ),
        _format(
            name="tflite",
            worker="tflite",
            file="model.tflite",
            saves=False,
            options=[_SIGNATURE],
            other_runtimes=["ai-edge-litert", "tflite-runtime"],
            migrate=Migrate.NEVER,
        ),
    ],
    recognisers=[
        Recogniser(files.sniff_magic),
        Recogniser(files.sniff_saved_model, 15),
        Recogniser(files.sniff_graph, 45),
    ],
    parts={r"\.(index|data-\d+-of-\d+)$": [".meta"]},
    prefix_endings=[".meta"],
    adapters=[Adapter(name="tensorflow", worker="adapter", module="tensorflow")],
    layers=[Layers(worker="layers", module="tensorflow", of="Keras models (but no SavedModel)")],
    converters=[
        Converter(
            name="tf2onnx",
            worker="to_onnx",
            to="onnx",
            sources=["frozen-graph", "tf-checkpoint", "saved-model", *_KERAS, "tflite", "custom"],
            adapters=["tensorflow"],
            options={"opset": "number", "target": "text", "extra_opset": "text", "nchw": "boolean"},
            flags=True,
        ),
        Converter(
            name="tflite",
            worker="to_tflite",
            to="tflite",
            sources=[*_KERAS, "saved-model", "custom"],
            adapters=["tensorflow"],
            options={"quantize": ["none", "float16", "dynamic", "int8"]},
        ),
    ],
    suites=[
        Suite(
            name="keras",
            worker="suite",
            formats=["keras", "keras-h5", "saved-model"],
            unit="layers, activations and optimizers",
        )
    ],
    commands=[
        Command(
            name="tf2onnx",
            summary="run tf2onnx's list of pretrained models",
            add_arguments=add_arguments,
            run=f"{__package__}.tf2onnx.command:main",
        )
    ],
    changes=[
        KnownChange(
            package="keras",
            since="3",
            what="Keras 3 does not find a loss or a metric by the short name in an HDF5 file",
            symptom="Could not (locate function|deserialize 'keras.metrics)",
            setting="load_model(..., compile=False)",
            options={"compile": False},
        ),
        KnownChange(
            package="keras",
            since="3",
            what="the layers of Keras 2 and of Keras 3 take other arguments, and files record them",
            symptom="Unrecognized keyword arguments",
        ),
    ],
    variables={"TF_CPP_MIN_LOG_LEVEL": "1"},
    # Otherwise it takes all of the memory.
    gpu_variables={"TF_FORCE_GPU_ALLOW_GROWTH": "true"},
    # XLA takes ptxas and libdevice from there.
    nvcc_flags={"XLA_FLAGS": '--xla_gpu_cuda_data_dir="{}"'},
    thread_variables=["TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"],
    onednn_variables=["TF_ENABLE_ONEDNN_OPTS"],
    missing_code=["Could not locate class", "Unknown layer"],
)
