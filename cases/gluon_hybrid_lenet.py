"""A Gluon LeNet, hybridized so that it can be exported."""

from typing import Any, Dict

import gluon_tools
import synthetic


def inputs() -> Dict[str, Any]:
    return {"images": synthetic.images(16, seed=1)[0]}


def build() -> Any:
    model = gluon_tools.lenet()
    model.hybridize()
    return gluon_tools.train(model, synthetic.images(128, seed=0))
