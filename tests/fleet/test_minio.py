"""Against a real S3 server."""

import json
import os
import re
import signal
import socket
import subprocess
from collections import Counter
from urllib.parse import urlencode

import pytest
import urllib3
from pyarrow import fs

from tests.fleet.support import ACCESS_KEY, SECRET_KEY, sessions_in
from tests.support.corpus import CASES


class Minio:
    def __init__(self, program, folder):
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.address = f"127.0.0.1:{free.getsockname()[1]}"
        self.url = f"http://{self.address}"
        self.command = [program, "server", folder, "--address", self.address, "--quiet"]

    def start(self):
        variables = {"MINIO_ROOT_USER": ACCESS_KEY, "MINIO_ROOT_PASSWORD": SECRET_KEY}
        variables |= {"MINIO_BROWSER": "off", "MINIO_UPDATE": "off"}
        self.process = subprocess.Popen(self.command, env=os.environ | variables)
        patience = urllib3.Retry(240, backoff_factor=0.1, backoff_max=0.25, status_forcelist=[503])
        urllib3.request("GET", f"{self.url}/minio/health/cluster", retries=patience)

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def minio(program, fleet, tmp_path, monkeypatch):
    server = Minio(program("minio"), tmp_path / "minio")
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
    try:
        server.start()
        server.files = fs.S3FileSystem(
            endpoint_override=server.url,
            region="us-east-1",
            access_key=ACCESS_KEY,
            secret_key=SECRET_KEY,
            allow_bucket_creation=True,
        )
        server.files.create_dir("bucket")
        fleet.target = "s3://bucket/our fleet"
        yield server
    finally:
        server.stop()


@pytest.mark.service
def test_many_homes_give_the_corpus_totals_though_a_push_is_killed(minio, fleet, home):
    expected = Counter()
    for case in CASES:
        copy = fleet.copy_of(case.home, case.name, user=case.name)
        fleet.push(copy, host=case.name)
        totals = fleet.local_usage(copy, host=case.name)["totals"]
        case.assert_totals(totals)
        expected.update({name: n for name, n in totals.items() if type(n) is int})

    sessions_in(home, 6)
    fleet.target, target = "s3://bucket/rehearsal", fleet.target
    steps = int(fleet.push_killed(home, -1).stdout.split()[-1])
    fleet.target = target
    assert fleet.push_killed(home, steps // 2).returncode == -signal.SIGKILL
    assert 0 < fleet.totals()["sessions"] - expected["sessions"] < 6
    fleet.push(home)
    fleet.push(home, host="a copy")
    expected.update({k: n for k, n in fleet.local_usage(home)["totals"].items() if type(n) is int})

    answer = fleet.usage("host")
    assert {name: answer["totals"][name] for name in expected} == expected
    assert fleet.compact().startswith("Merged")
    assert fleet.usage("host") == answer


@pytest.mark.service
def test_a_machine_needs_only_its_own_prefix(minio, fleet, home, program, monkeypatch):
    prefix = "our fleet/hosts/laptop/*"
    statements = [
        {"Action": ["s3:PutObject", "s3:GetObject"], "Resource": f"arn:aws:s3:::bucket/{prefix}"},
        {
            "Action": "s3:ListBucket",
            "Resource": "arn:aws:s3:::bucket",
            "Condition": {"StringLike": {"s3:prefix": prefix}},
        },
    ]
    policy = {"Version": "2012-10-17", "Statement": [s | {"Effect": "Allow"} for s in statements]}
    form = urlencode(
        {"Action": "AssumeRole", "Version": "2011-06-15", "Policy": json.dumps(policy)}
    )
    signing = "--aws-sigv4", "aws:amz:us-east-1:sts", "--user", f"{ACCESS_KEY}:{SECRET_KEY}"
    reply = subprocess.check_output([program("curl"), "-sS", *signing, "-d", form, minio.url + "/"])
    sessions_in(home, 2)
    with monkeypatch.context() as patch:
        for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN"):
            tag = name.title().replace("_", "")
            patch.setenv(f"AWS_{name}", re.search(f"<{tag}>(.*?)<", reply.decode())[1])
        assert fleet.push(home)["sessions"] == 2
        assert fleet.push(home) == {}
        assert "access was denied" in fleet.try_push(home, host="desktop").err
    fleet.assert_matches(home)


@pytest.mark.service
def test_wrong_credentials_and_a_missing_bucket_get_a_plain_message(
    minio, fleet, home, monkeypatch
):
    sessions_in(home, 1)

    def assert_refused(cause):
        results = [fleet.agentwake("fleet", name, fleet.target) for name in ("usage", "compact")]
        results += [fleet.try_push(home), fleet.try_push(home, "--no-store")]
        for result in results:
            assert result.code == 1 and cause in result.err and result.err.count("\n") == 1

    for variable in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        with monkeypatch.context() as patch:
            patch.setenv(variable, "mistaken")
            assert_refused("check AWS_ACCESS_KEY_ID")
    fleet.target = "s3://absent/fleet"
    assert_refused("there is no such bucket")


@pytest.mark.service
def test_an_outage_is_made_good_and_a_damaged_object_is_named(minio, fleet, home):
    [session] = sessions_in(home, 1)
    fleet.push(home)
    session.prompt("More").answer().save()
    minio.stop()
    assert "cannot be reached" in fleet.try_push(home).err
    minio.start()
    fleet.push(home)
    fleet.assert_matches(home)

    name = "bucket/our fleet/hosts/laptop/v1/usage/bad.parquet"
    with minio.files.open_output_stream(name) as stream:
        stream.write(b"PAR1 and no more")
    answer = fleet.agentwake("fleet", "usage", fleet.target, "--json").json
    assert answer["skipped_files"] == [f"s3://{name}"]
