"""The flags of `crossload tf2onnx`, which are those of tf2onnx's own test runner."""

from argparse import ArgumentParser
from functools import partial
from pathlib import Path

from crossload.util.flags import parse_count


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    switch = partial(add, action="store_true")
    listed = Path("tests/run_pretrained_models.yaml")
    add("--config", type=Path, default=listed, metavar="FILE", help="default: %(default)s")
    switch("--list", help="name its tests, and run nothing")
    add("--tests", metavar="A,B", help="run only these, even if the list leaves them out")
    switch("--include-disabled", help="run the disabled tests too")
    add("--backend", choices=["onnxruntime", "caffe2"], default="onnxruntime")
    add("--opset", type=parse_count, metavar="N", help="default: tf2onnx's")
    add("--extra_opset", metavar="DOMAIN:N", help="as tf2onnx takes it")
    add("--target", metavar="A,B", help="as tf2onnx takes it")
    switch("--fold_const", help="tf2onnx always does so from 1.8")
    add("--onnx-file", type=Path, metavar="DIR", help="write NAME.onnx there")
    add("--perf", type=Path, metavar="FILE", help="write the seconds for 1,000 runs, as CSV")
    add("--cache", type=Path, metavar="DIR", help="for downloaded models")
    add("--verbose", "-v", action="count", default=0, help="print tf2onnx's logs too")
    switch("--debug", help="the same, in tf2onnx's debug mode")
    add("--from", dest="old", metavar="SPEC", help="TensorFlow and tf2onnx, as for `check`")
    add("--to", dest="new", metavar="SPEC", help="the backend's packages")
