"""Real Solr, OpenSearch, S3 and Spark servers on loopback, started once for each test process."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import pytest
import requests

from clickloop.deploy.processes import free_port

# Tests are short, so starting soon matters more than peak speed.
JVM = "-XX:TieredStopAtLevel=1 -Xshare:auto"


def installed(variable, package):
    if not os.environ.get(variable):
        pytest.skip(f"set {variable} to a conda environment with {package}")
    return Path(os.environ[variable])


@contextmanager
def running(command, environment, folder, ready, user="nobody"):
    user = user if os.geteuid() == 0 else None  # The search engines refuse to run as root.
    for path in [folder, *folder.rglob("*")] if user else []:
        shutil.chown(path, user)
    log = folder / "output"
    with (
        log.open("w") as output,
        subprocess.Popen(
            command,
            env={"PATH": os.defpath} | environment,
            user=user,
            cwd=folder,
            stdout=output,
            stderr=output,
            start_new_session=True,
        ) as process,
    ):
        try:
            deadline = time.monotonic() + 240
            while not answers(ready):
                assert process.poll() is None, log.read_text()[-3000:]
                assert time.monotonic() < deadline, log.read_text()[-3000:]
                time.sleep(0.25)
            yield
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def answers(url):
    with suppress(requests.RequestException):
        return requests.get(url, timeout=60).ok
    return False


@pytest.fixture(scope="session")
def opensearch():
    prefix = installed("CLICKLOOP_TEST_OPENSEARCH_HOME", "opensearch")
    program, port = prefix / "libexec/opensearch", free_port()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        options = shutil.copytree(program / "config", folder / "config") / "jvm.options"
        options.write_text(options.read_text().replace("logs/", f"{folder}/"))
        (program / "plugins").mkdir(exist_ok=True)
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": port,
            "transport.port": 0,
            "path.data": folder / "data",
            "path.logs": folder / "logs",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        environment = {
            "OPENSEARCH_JAVA_HOME": f"{prefix}/lib/jvm",
            "OPENSEARCH_PATH_CONF": f"{folder}/config",
            "OPENSEARCH_JAVA_OPTS": f"-Xms512m -Xmx512m -XX:-AlwaysPreTouch {JVM}",
        }
        command = [program / "bin/opensearch", *(f"-E{name}={value}" for name, value in settings.items())]
        url = f"http://127.0.0.1:{port}"
        with running(command, environment, folder, f"{url}/_cluster/health?wait_for_status=yellow"):
            yield url


@pytest.fixture(scope="session")
def solr():
    """The URL up to `/solr`. Its home holds the config sets `_default`, as Solr ships it, and `ltr`."""
    prefix, port = installed("CLICKLOOP_TEST_SOLR_HOME", "apache-solr"), free_port()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        stock = next(prefix.glob("**/configsets/_default"))
        shutil.copytree(stock, folder / "home/configsets/_default")
        config = shutil.copytree(stock, folder / "home/configsets/ltr") / "conf/solrconfig.xml"
        config.write_text(config.read_text().replace("</config>", f"{LTR}</config>"))
        environment = {
            "JAVA_HOME": f"{prefix}/lib/jvm",
            "SOLR_HOST_BIND": "127.0.0.1",
            "SOLR_MODULES": "ltr",
            "SOLR_LOGS_DIR": f"{folder}/logs",
            "SOLR_PID_DIR": name,
            "SOLR_OPTS": JVM,
            "GC_TUNE": "-XX:+UseSerialGC",
        }
        command = [prefix / "bin/solr", "start", "-f", "--user-managed", "-p", str(port), "-m", "512m"]
        url = f"http://127.0.0.1:{port}/solr"
        with running([*command, "--solr-home", folder / "home"], environment, folder, f"{url}/admin/cores"):
            yield url


@pytest.fixture(scope="session")
def s3():
    """The variables that reach a SeaweedFS with the bucket `loops`, which refuses strangers."""
    weed = installed("CLICKLOOP_TEST_SEAWEEDFS_HOME", "seaweedfs") / "bin/weed"
    services = ("master", "volume", "filer", "s3")
    ports = {f"{name}.port{kind}": free_port() for name in services for kind in ("", ".grpc")}
    url = f"http://127.0.0.1:{ports['s3.port']}"
    keys = {"AWS_ACCESS_KEY_ID": "tests", "AWS_SECRET_ACCESS_KEY": os.urandom(16).hex()}
    with tempfile.TemporaryDirectory() as name:
        command = [weed, "server", "-s3", f"-dir={name}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
        command += [f"-{option}={port}" for option, port in ports.items()]
        command += [
            "-s3.port.iceberg=0",
            "-master.telemetry=false",
            "-master.volumeSizeLimitMB=1000",
            "-volume.max=20",
        ]
        with running(command, keys, Path(name), f"{url}/status", user=None):
            from s3fs import S3FileSystem

            S3FileSystem(endpoint_url=url, key="tests", secret=keys["AWS_SECRET_ACCESS_KEY"]).mkdir("loops")
            yield keys | {"AWS_ENDPOINT_URL": url, "AWS_EC2_METADATA_DISABLED": "true"}


@pytest.fixture(scope="module")
def spark(s3):
    """The variables that run a loop on a standalone master with two workers, and the master's page."""
    if not shutil.which("java"):
        pytest.skip("install Java to run Spark")
    program, port, page = Path(find_spec("pyspark").origin).parent, free_port(), free_port()
    master, start = f"spark://127.0.0.1:{port}", [program / "bin/spark-class"]
    shared = {"SPARK_HOME": str(program), "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    environment = s3 | shared | {"SPARK_DAEMON_MEMORY": "512m", "SPARK_DAEMON_JAVA_OPTS": JVM}
    with tempfile.TemporaryDirectory() as name, ExitStack() as servers:
        for number, web in enumerate((page, free_port(), free_port())):
            (folder := Path(name, str(number))).mkdir()
            role = ["org.apache.spark.deploy.master.Master", "--port", str(port)]
            if number:
                role = ["org.apache.spark.deploy.worker.Worker", "-c", "1", "-m", "4g", "-d", folder]
            command = [
                *start,
                *role,
                "--host",
                "127.0.0.1",
                "--webui-port",
                str(web),
                *[master] * bool(number),
            ]
            servers.enter_context(
                running(command, environment, folder, f"http://127.0.0.1:{web}/json/", None)
            )
        yield shared | {"CLICKLOOP_COMPUTE__SPARK": master}, f"http://127.0.0.1:{page}/json/"


LTR = """
<queryParser name="ltr" class="org.apache.solr.ltr.search.LTRQParserPlugin"/>
<transformer name="features"
  class="org.apache.solr.ltr.response.transform.LTRFeatureLoggerTransformerFactory"/>
"""
