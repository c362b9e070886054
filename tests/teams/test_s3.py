"""The store and s3:// sources, against MinIO."""

import json
import os
import shutil
import subprocess

import pytest

from crossload.util.folders import remove
from support import ENVIRONMENTS, ROOT, eventually, in_new_load, python_of

RECIPES = {"sound": "", "off": in_new_load("model['head'] *= -1"), "raises": in_new_load("1 / 0")}
READERS = """\
environments:
  new: {python: "3.11", packages: ["numpy==2.2.6"], variables: {ROLE: new}}
defaults: {writers: {stored: "%s"}, readers: new}
"""
MANY_FILES = """
def save(model, path):
    sound_save(model, path)
    for number in range(1100):
        with open(os.path.join(path, "part-%d" % number), "w") as file:
            file.write(str(number))
"""
LARGE = """
def save(model, path):
    sound_save(model, path)
    with open(os.path.join(path, "padding"), "wb") as file:
        file.write(os.urandom(300 << 20))
"""


@pytest.fixture
def checkout(new_project, s3):
    """Makes checkouts that have one new bucket for their store."""
    bucket = s3.new_bucket()

    def checkout(recipes, stored=None, environments=ENVIRONMENTS):
        head = f"store: s3://{bucket}/team/models\n{READERS % stored if stored else environments}"
        project = new_project(own_locks=bool(stored)).cases(recipes, environments=head)
        project.variables |= s3.variables
        return project

    checkout.bucket = bucket
    return checkout


@pytest.mark.also_in_ci
def test_a_checkout_with_no_cache_and_no_writers_gets_the_same_verdicts(checkout, s3, tmp_path):
    recipes = RECIPES | {"many": MANY_FILES}
    first, second = checkout(recipes), checkout(recipes, stored="*")
    second.variables["CROSSLOAD_CACHE"] = str(tmp_path / "cache")
    assert first("run").status == 1
    assert s3.keys(checkout.bucket) == []
    nothing = second("run")
    assert (nothing.status, "has no artifact of `sound`" in nothing.stderr) == (2, True)

    published = first("run", "--publish", "--reader", "new")
    assert len(s3.keys(checkout.bucket, "team/models/blobs/")) > 1000
    run = second("run")
    assert (run.status, run.verdicts) == (1, published.verdicts)
    assert {cell["control"] for cell in run.cells.values()} == {"match"}
    assert {cell["direction"] for cell in run.cells.values()} == {"upgrade"}
    assert len(list(tmp_path.glob("cache/environments/*"))) == 1
    assert not second("run").started_a_worker
    assert "0 of them are new" in first("write", "--publish").stderr

    remove(second.root / "artifacts")
    assert second("run", "--case", "sound").status == 0
    assert len(list(second.root.glob("artifacts/fetched/*"))) == 1
    remove(tmp_path / "cache")


def test_listings_are_paged_and_a_range_chooses(checkout, s3):
    assert checkout({"a": ""})("write", "--publish").status == 0
    (key,) = s3.keys(checkout.bucket, "team/models/artifacts/")
    source = {"Bucket": checkout.bucket, "Key": key}
    for number in range(1010):
        copy = key.replace("/old/", f"/w{number:04}/")
        s3.client.copy_object(Bucket=checkout.bucket, Key=copy, CopySource=source)
    plan = checkout({"a": ""}, stored=">=1,<2")("plan", "--json")
    assert len(json.loads(plan.stdout)["cells"]) == 1011
    run = checkout({"a": ""}, stored=">=2")("plan")
    assert (run.status, "within >=2. Its writers are old, " in run.stderr) == (2, True)


def test_two_artifacts_of_one_writer_are_told_apart(checkout):
    for factor in (1, 2):
        recipe = f"def build():\n    return {{k: v * {factor} for k, v in sound_build().items()}}"
        assert checkout({"a": recipe})("write", "--publish").status == 0
    run = checkout({"a": ""}, stored="*")("run")
    writers = {cell["writer"] for cell in run.cells.values()}
    assert (run.status, [name[:4] for name in writers]) == (0, ["old@"] * 2)


@pytest.mark.parametrize("damage", ["changed", "deleted", "record"])
def test_a_corrupted_object_is_refused(checkout, s3, damage):
    assert checkout({"a": ""})("write", "--publish").status == 0
    (key,) = s3.keys(checkout.bucket, "team/models/artifacts/")
    text = s3.client.get_object(Bucket=checkout.bucket, Key=key)["Body"].read()
    blob = "team/models/blobs/" + json.loads(text)["files"]["model/model.npz"]
    if damage == "deleted":
        s3.client.delete_object(Bucket=checkout.bucket, Key=blob)
    elif damage == "changed":
        s3.client.put_object(Bucket=checkout.bucket, Key=blob, Body=b"something else")
    else:
        s3.client.put_object(Bucket=checkout.bucket, Key=key, Body=text.replace(b"/1.npy", b"/7"))
    run = checkout({"a": ""}, stored="*")("run")
    assert (run.status, run.verdicts) == (3, {"a/custom/old/new": "write-error"})
    assert "the published artifact is damaged" in run.stdout


def test_nothing_partial_is_seen_when_the_server_dies_during_an_upload(checkout, s3):
    project, reader = checkout({"a": LARGE}), checkout({"a": ""}, stored="*")
    assert project("write").status == 0
    publishing = project.start("write", "--publish")
    # The small files are there, and the large one is on its way.
    assert eventually(lambda: s3.keys(checkout.bucket))
    s3.kill()
    _, said = publishing.communicate()
    s3.start()
    assert (publishing.returncode, "Cannot write to s3://" in said) == (3, True), said
    assert s3.keys(checkout.bucket, "team/models/artifacts/") == []
    assert reader("run").status == 2
    assert project("write", "--publish").status == 0
    assert reader("run").status == 0


def test_jobs_that_publish_at_once_leave_one_whole_artifact(checkout, s3):
    differs = "def build():\n    return dict(sound_build(), head=np.full((4, 4), os.getpid() / 7))"
    jobs = [checkout({"a": differs}) for _ in range(4)]
    assert [job("write").status for job in jobs] == [0] * 4
    said = [p.communicate()[1] for p in [job.start("write", "--publish") for job in jobs]]
    assert sorted(text.count("1 of them are new") for text in said) == [0, 0, 0, 1]
    assert len(s3.keys(checkout.bucket, "team/models/artifacts/")) == 1
    assert checkout({"a": ""}, stored="*")("run").verdicts == {"a/custom/old/new": "match"}


def test_a_bucket_with_object_lock_takes_small_files_and_large_ones(checkout, s3):
    s3.client.delete_bucket(Bucket=checkout.bucket)
    s3.client.create_bucket(Bucket=checkout.bucket, ObjectLockEnabledForBucket=True)
    rule = {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": 1}}
    s3.client.put_object_lock_configuration(
        Bucket=checkout.bucket,
        ObjectLockConfiguration={"ObjectLockEnabled": "Enabled", "Rule": rule},
    )
    in_parts = LARGE.replace("300 << 20", "9 << 20")
    assert checkout({"a": in_parts})("write", "--publish").status == 0
    for key in s3.keys(checkout.bucket):
        assert s3.client.head_object(Bucket=checkout.bucket, Key=key)["ObjectLockMode"]
    assert checkout({"a": ""}, stored="*")("run").verdicts == {"a/custom/old/new": "match"}


def test_a_public_store_is_read_with_no_credentials(checkout, s3, tmp_path):
    assert checkout({"a": ""})("write", "--publish").status == 0
    reader = checkout({"a": ""}, stored="*")
    reader.variables |= dict.fromkeys(name for name in os.environ if name.startswith("AWS_"))
    reader.variables |= s3.variables | dict.fromkeys(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
    files = ["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"]
    reader.variables |= dict.fromkeys(files, str(tmp_path / "absent"))
    run = reader("run")
    assert (run.status, "Set AWS_PROFILE" in run.stderr) == (3, True)
    allowed = {
        "Effect": "Allow",
        "Principal": "*",
        "Action": ["s3:ListBucket", "s3:GetObject"],
        "Resource": [f"arn:aws:s3:::{checkout.bucket}{below}" for below in ("", "/*")],
    }
    policy = json.dumps({"Version": "2012-10-17", "Statement": [allowed]})
    s3.client.put_bucket_policy(Bucket=checkout.bucket, Policy=policy)
    assert reader("run").verdicts == {"a/custom/old/new": "match"}


def test_wrong_credentials_are_named_and_not_shown(checkout):
    project = checkout({"a": ""}, stored="*")
    project.variables["AWS_SECRET_ACCESS_KEY"] = "not-the-secret"
    run = project("run")
    assert (run.status, "SignatureDoesNotMatch" in run.stderr) == (3, True)
    assert "not-the-secret" not in run.stderr


def test_a_model_in_s3_is_fetched_again_when_it_changes(checkout, s3):
    project = checkout({"a": ""})
    assert project("write").status == 0
    (model,) = project.root.glob("artifacts/models/a/*/*/*/model/model.npz")
    s3.client.upload_file(str(model), checkout.bucket, "my models/v1/model.npz")
    project.cases({"b": ""}, {"b": f'model: "s3://{checkout.bucket}/my models/v1"'})
    assert project("run").status == 0
    s3.client.put_object(Bucket=checkout.bucket, Key="my models/v1/model.npz", Body=b"broken")
    assert set(project("run").verdicts.values()) == {"write-error"}
    project.cases({"b": ""}, {"b": f"model: s3://{checkout.bucket}/my"})
    run = project("run")
    assert (run.status, "does not exist" in run.stderr) == (2, True)


def test_a_bucket_in_mxnets_layout(checkout, s3, new_project, tmp_path):
    maker = new_project().cases(
        {"a": ""},
        {"a": "writers: mxnet, readers: mxnet"},
        environments="environments: {mxnet: {versions: 1.1.0}}\n",
    )
    assert maker("build").status == 0
    script = shutil.copy(ROOT / "tests/scripts/mxnet_bucket.py", tmp_path)
    subprocess.run([python_of(maker, "mxnet-1.1.0"), script, tmp_path / "old"], check=True)
    for path in filter(lambda path: path.is_file(), (tmp_path / "old").rglob("*")):
        s3.client.upload_file(str(path), checkout.bucket, str(path.relative_to(tmp_path)))
    store, project = f"s3://{checkout.bucket}/team/models", checkout({"a": ""})
    arguments = ["import", f"s3://{checkout.bucket}/old", "--store", store]
    assert project(*arguments).status == 3
    assert s3.keys(checkout.bucket, "team/") == []
    run = project(*arguments, "--publish")
    assert "1.1.0/damaged: cannot be imported" in run.stdout
    assert "2 of 3 models are sound" in run.stdout

    project.write(
        "dense.py",
        """
        from mxnet import gluon

        def skeleton():
            return gluon.nn.Dense(3, in_units=8, prefix="dense_")
        """,
    )
    project.write(
        "matrix.yaml",
        f"""
        store: {store}
        environments: {{mxnet: {{versions: 1.9.1}}}}
        defaults: {{writers: {{stored: "*"}}, readers: mxnet}}
        cases: {{module_api: {{}}, gluon_api: {{recipe: dense.py}}}}
        """,
    )
    assert project("run").verdicts == {
        "module_api/mxnet-checkpoint/mxnet-1.1.0/mxnet-1.9.1": "match",
        "gluon_api/gluon-parameters/mxnet-1.1.0/mxnet-1.9.1": "match",
    }
