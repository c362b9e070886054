"""Real servers, each on loopback and started by the tests."""

import os
import subprocess
import uuid

import boto3
import pytest

from crossload.environments import conda, platforms
from crossload.util.folders import remove
from servers import free_port, serving


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    """A folder with conda-forge's MinIO and actionlint."""
    folder = tmp_path_factory.mktemp("programs")
    packages = conda.solve("3.11", ["minio-server", "actionlint"], platforms.current())
    conda.install(packages, folder / "prefix", folder / "downloads", str(folder / "prefix"))
    yield folder / "prefix" / "bin"
    remove(folder)


class Minio:
    def __init__(self, program, folder):
        self._program, self._folder, self.port = program, folder, free_port()
        self.variables = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": "tester",
            "AWS_SECRET_ACCESS_KEY": "a-secret-for-tests",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_MAX_ATTEMPTS": "2",
            "AWS_PROFILE": None,
            "AWS_SESSION_TOKEN": None,
        }
        self.client = boto3.client(
            "s3",
            "us-east-1",
            endpoint_url=self.variables["AWS_ENDPOINT_URL"],
            aws_access_key_id="tester",
            aws_secret_access_key="a-secret-for-tests",
        )

    def start(self):
        settings = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "HOME": str(self._folder)}
        settings |= {"MINIO_ROOT_USER": "tester", "MINIO_ROOT_PASSWORD": "a-secret-for-tests"}
        address = f"127.0.0.1:{self.port}"
        self.process = subprocess.Popen(
            [self._program, "server", "--quiet", "--address", address, self._folder / "data"],
            env=os.environ | settings,
        )
        serving(f"http://{address}/minio/health/cluster")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def new_bucket(self):
        self.client.create_bucket(Bucket=(name := uuid.uuid4().hex))
        return name

    def keys(self, bucket, prefix=""):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        return [found["Key"] for page in pages for found in page.get("Contents", [])]


@pytest.fixture(scope="session")
def s3(programs, tmp_path_factory):
    server = Minio(programs / "minio", folder := tmp_path_factory.mktemp("minio"))
    server.start()
    yield server
    server.kill()
    remove(folder)
