"""Further public reports. A plain script, run in both environments, gives each one's verdict."""

import subprocess
from typing import NamedTuple

import numpy as np
import pytest

from support import run_plainly

HEAD = "import pickle\nimport numpy as np\nrows = np.load('rows.npy')\n"
UNPICKLE = "model = pickle.load(open('model', 'rb'))"
LIGHTNING = """\
import lightning, torch
class Net(lightning.LightningModule):
    def __init__(self, loss):
        super().__init__()
        self.save_hyperparameters()
        self.layer = torch.nn.Linear(3, 2)
    def forward(self, rows):
        return self.layer(rows)
"""


class Report(NamedTuple):
    old: str
    new: str
    save: str
    load: str
    call: str
    verdict: str
    arguments: str = "model --inputs rows.npy"


REPORTS = {
    "scikit-learn/scikit-learn#22125": Report(
        "scikit-learn==1.0.1",
        "scikit-learn==1.0.2",
        "from sklearn.neighbors import KernelDensity\n"
        "pickle.dump(KernelDensity().fit(rows), open('model', 'wb'))",
        UNPICKLE,
        "model.score_samples(rows)",
        "load-error",
    ),
    "MaartenGr/BERTopic#1608": Report(
        "scikit-learn==1.2.2",
        "scikit-learn==1.3.2",
        "from sklearn.neighbors import NearestNeighbors\n"
        "pickle.dump(NearestNeighbors().fit(rows), open('model', 'wb'))",
        UNPICKLE,
        "model.kneighbors(rows)",
        "load-error",
    ),
    "dmlc/xgboost#7423": Report(
        "xgboost==1.4.2 scikit-learn==0.24.2",
        "xgboost==1.5.0 scikit-learn==0.24.2",
        "import xgboost\nmodel = xgboost.XGBClassifier().fit(rows, rows[:, 0] > 0)\n"
        "pickle.dump({'model': model, 'cut': 0.4}, open('model', 'wb'))",
        UNPICKLE,
        "model['model'].predict_proba(rows)",
        "infer-error",
    ),
    "autogluon/autogluon#5288": Report(
        "xgboost==2.0.3 scikit-learn==1.5.2",
        "xgboost==2.0.3 scikit-learn==1.7.1",
        "import xgboost\nxgboost.XGBClassifier().fit(rows, rows[:, 0] > 0).save_model('model.ubj')",
        "import xgboost\nmodel = xgboost.XGBClassifier()\nmodel.load_model('model.ubj')",
        "model.predict_proba(rows)",
        "infer-error",
        "model.ubj --inputs rows.npy",
    ),
    "modelscope/ms-swift#2494": Report(
        "transformers==4.46.3 torch==2.6.0",
        "transformers==4.43.4 torch==2.6.0",
        "import transformers as hf\n"
        "hf.AutoTokenizer.from_pretrained('distilbert/distilgpt2').save_pretrained('model')\n"
        "hf.GPT2LMHeadModel(hf.GPT2Config(n_embd=8, n_layer=1, n_head=2)).save_pretrained('model')",
        "import transformers as hf\nmodel = hf.pipeline('text-generation', 'model')",
        "model('Hello', do_sample=False)",
        "load-error",
        "model --inputs texts.txt",
    ),
    "pytorch-tabular/pytorch_tabular#621": Report(
        "lightning==2.5.5 torch==2.6.0",
        "lightning==2.6.0 torch==2.6.0",
        "from net import *\ntrainer = lightning.Trainer(logger=False)\n"
        "trainer.strategy.connect(Net(torch.nn.MSELoss()))\ntrainer.save_checkpoint('model')",
        "from net import *\nmodel = Net.load_from_checkpoint('model')",
        "model(torch.tensor(rows).float())",
        "load-error",
        "model --inputs rows.npy --code net.py",
    ),
}


def serve(project, packages):
    try:
        run_plainly(project, "serve.py", packages.split())
    except subprocess.CalledProcessError as error:
        return "infer-error" if "loaded" in error.stdout else "load-error"
    return "ran"


@pytest.mark.parametrize("name", REPORTS)
def test_verdicts(large_project, name):
    report, project = REPORTS[name], large_project()
    np.save(project.root / "rows.npy", np.random.RandomState(0).normal(size=(40, 3)))
    project.write("texts.txt", "Hello\n")
    project.write("net.py", LIGHTNING)
    project.write("save.py", HEAD + report.save)
    project.write("serve.py", f"{HEAD}{report.load}\nprint('loaded')\nprint({report.call})")
    run_plainly(project, "save.py", report.old.split())
    assert (serve(project, report.old), serve(project, report.new)) == ("ran", report.verdict)
    run = project("check", *report.arguments.split(), "--from", report.old, "--to", report.new)
    assert (run.moved["control"], run.moved["verdict"]) == ("match", report.verdict)
