"""A Gluon LeNet, run imperatively."""

from typing import Any, Dict

import gluon_tools
import synthetic


def inputs() -> Dict[str, Any]:
    return {"images": synthetic.images(16, seed=1)[0]}


def skeleton() -> Any:
    return gluon_tools.lenet()


def build() -> Any:
    return gluon_tools.train(skeleton(), synthetic.images(128, seed=0))
