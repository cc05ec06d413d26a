"""docker-compose.yml as plain processes, behind the manual's nginx, driven by its curl commands."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from ambiscope.base.run_folder import Run
from tests.manual import ROOT, code_blocks
from tests.programs import compose, program
from tests.service.processes import Process, accepts, clean_environment, free_port, wait_until
from tests.service.proxy import nginx
from tests.service.servers import PASSWORD, Api

DATABASE_PASSWORD = "p@ss/word"  # it could not stand in a URL as it is


def compose_config(**variables):
    arguments = ["--env-file", os.devnull, "config", "--format", "json"]
    finds_plugins = {"PATH", "HOME", "DOCKER_CONFIG"} & os.environ.keys()
    environment = {name: os.environ[name] for name in finds_plugins} | variables
    return subprocess.run(
        [*compose(), *arguments], cwd=ROOT, env=environment, capture_output=True, text=True
    )


def test_the_compose_file_is_valid_and_closed():
    assert "Set POSTGRES_PASSWORD" in compose_config().stderr
    services = json.loads(compose_config(POSTGRES_PASSWORD="x").stdout)["services"]
    published = {name: s["ports"][0]["host_ip"] for name, s in services.items() if "ports" in s}
    assert published == {"web": "127.0.0.1"}
    assert all("healthcheck" in service for service in services.values())
    assert "container_name" not in services["worker"]  # which would forbid --scale
    assert re.findall(r"^USER (.*)", (ROOT / "Dockerfile").read_text(), re.M) == ["ambiscope"]


class Containers:
    """Each service's own command and environment, with its addresses and volume moved here."""

    def __init__(self, folder, postgres, public_url):
        variables = {"POSTGRES_PASSWORD": DATABASE_PASSWORD, "AMBISCOPE_PUBLIC_URL": public_url}
        text = compose_config(**variables).stdout
        self.folder, self.web_port, self.postgres = folder, free_port(), postgres
        ports = {"8000": self.web_port, "6379": free_port(), "5432": postgres.port}
        text = re.sub(r"\b(8000|6379|5432)\b", lambda match: str(ports[match[0]]), text)
        text = re.sub(r"(?<=@)postgres(?=:)|(?<=//)redis(?=:)|0\.0\.0\.0", "127.0.0.1", text)
        self.services = json.loads(text.replace('"/data"', json.dumps(str(folder / "data"))))[
            "services"
        ]
        self.services["redis"]["command"] += ["--bind", "127.0.0.1"]
        programs = (Path(sys.executable).parent, Path(postgres.command[0]).parent)
        self.path = os.pathsep.join([*map(str, programs), os.environ["PATH"]])

    def environment(self, name):
        return (
            clean_environment() | self.services[name].get("environment", {}) | {"PATH": self.path}
        )

    def process(self, name, **more):
        options = {"env": self.environment(name) | more, "cwd": self.folder}
        return Process(self.services[name]["command"], self.folder / f"{name}.log", **options)

    def exec(self, name, *command, stdin=None):
        options = {"env": self.environment(name), "capture_output": True, "text": True}
        return subprocess.run(command, input=stdin, **options).returncode

    def is_healthy(self, name):
        return self.exec(name, *self.services[name]["healthcheck"]["test"][1:]) == 0

    def create_database(self):
        """What PostgreSQL's image does with its environment."""
        given = self.services["postgres"]["environment"]
        user, password = given["POSTGRES_USER"], given["POSTGRES_PASSWORD"]
        self.postgres.execute(f"CREATE ROLE {user} LOGIN PASSWORD '{password}'")
        self.postgres.execute(f"CREATE DATABASE {given['POSTGRES_DB']} OWNER {user}")


def test_the_deployment_works_as_the_manual_says(tmp_path, postgres, pool):
    program("curl", "--fail-with-body", "--version")  # which came with curl 7.76
    program("jq"), program("redis-server"), program("nginx", "-v")
    port = free_port()
    origin = f"http://127.0.0.1:{port}"
    containers = Containers(tmp_path, postgres, f"{origin}/ambiscope")
    containers.create_database()
    (tmp_path / "nginx").mkdir()
    with ExitStack() as stack:
        for name in ("redis", "web", "worker"):
            stack.enter_context(containers.process(name))
        stack.enter_context(containers.process("worker", AMBISCOPE_WARM_UP="false"))
        stack.enter_context(nginx(tmp_path / "nginx", port, containers.web_port))
        wait_until(lambda: accepts(port) and accepts(containers.web_port))
        page = Api(f"{origin}/ambiscope")
        page.headers["Origin"] = origin
        wait_until(lambda: page.get("/api/health/ready").json()["workers"] == 2, pause=0.2)
        assert all(map(containers.is_healthy, containers.services))
        assert page.json("GET", "/api/auth/session") == {
            "user": None,
            "has_password": False,
            "sign_out_cookie": None,
            "passwords": True,
            "link": False,
        }
        (script,) = re.findall(r'<script[^>]* src="\./([^"]+)"', page.get("/").text)
        assert page.get(f"/{script}").status_code == 200

        assert containers.exec("web", "ambiscope", "user", "add", "maria", stdin=PASSWORD) == 0
        login = page.post("/api/auth/login", json={"name": "maria", "password": PASSWORD})
        assert "Path=/ambiscope/" in login.headers["Set-Cookie"]
        assert page.begin_upload("a", 1).headers["Location"].startswith("/ambiscope/api/uploads/")
        token = page.json("POST", "/api/account/tokens", {"name": "curl"})["token"]

        (tmp_path / "rna.bam").symlink_to(pool.inputs.rna_bam[0])
        (tmp_path / "donors.vcf.gz").symlink_to(pool.inputs.vcf[0])
        commands = ["bash", "-euc", "\n".join(code_blocks("api.md", "sh"))]
        variables = {"PATH": os.environ["PATH"], "URL": f"{origin}/ambiscope", "TOKEN": token}
        subprocess.run(commands, cwd=tmp_path, env=variables, check=True, timeout=300)
        calls = [
            line.split("\t")[1] for line in (tmp_path / "droplets.tsv").read_text().splitlines()
        ]
        assert calls.count("singlet") > 0.8 * Run(pool.expected).summary.calls["singlet"]
        assert 0 < len((tmp_path / "barcodes.txt").read_text().split()) < calls.count("singlet")
        assert (tmp_path / "libraries.tsv").read_text().splitlines()[1].startswith("pool1\t")
    assert not containers.is_healthy("worker")
    assert all(token not in log.read_text() for log in tmp_path.glob("*.log"))
