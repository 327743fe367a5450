"""One Apache Kafka broker in KRaft mode, on loopback, run from Kafka's own jars."""

import asyncio
import shutil
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from kubetempo.problems import Problem
from workers.local import programs
from workers.local.certificates import certify_localhost
from workers.local.locks import exclusive
from workers.local.processes import LOOPBACK, Process, free_port, spawn

_VERSION = "4.1.0"
_POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId><artifactId>kafka</artifactId><version>0</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
      <version>{_VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
"""
_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
_JAVA = ("java", "-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")
_CLUSTER_ID = "a3ViZXRlbXBvLWxvY2FsLg"
_SCRAM = ("SCRAM-SHA-256", "SCRAM-SHA-512")
_LOGIN = "org.apache.kafka.common.security.{}LoginModule required {};"


@dataclass(frozen=True)
class LocalKafka:
    open: str
    """HOST:PORT with no authentication and every right."""
    sasl: str
    """The same broker for its users, who have every right on a topic until it has an ACL."""
    sasl_tls: str
    authority: bytes
    process: Process


@asynccontextmanager
async def local_kafka(folder: Path, users: Mapping[str, str]) -> AsyncIterator[LocalKafka]:
    """`users` has passwords by name."""
    java = [*_JAVA, "-cp", f"{await _fetch_jars()}/*"]
    folder = folder.absolute()
    folder.mkdir(parents=True, exist_ok=True)
    authority = certify_localhost(folder / "server.pem")
    ports = {name: free_port() for name in ("PLAINTEXT", "SASL_PLAINTEXT", "SASL_SSL", "RAFT")}
    config = folder / "server.properties"
    config.write_text("".join(f"{k}={v}\n" for k, v in _settings(folder, ports, users).items()))
    accounts = [
        f"--add-scram={mechanism}=[name={name},password={password}]"
        for name, password in users.items()
        for mechanism in _SCRAM
    ]
    formatting = ["kafka.tools.StorageTool", "format", "-c", str(config), "-t", _CLUSTER_ID]
    await _run([*java, *formatting, *accounts], folder / "format.log", "ProcessFailed")
    async with spawn([*java, "kafka.Kafka", config], folder / "kafka.log") as process:

        async def is_up() -> bool:
            return "Kafka Server started" in process.log.read_text()

        await process.wait_until(is_up)
        yield LocalKafka(
            f"{LOOPBACK}:{ports['PLAINTEXT']}",
            f"{LOOPBACK}:{ports['SASL_PLAINTEXT']}",
            f"localhost:{ports['SASL_SSL']}",
            authority,
            process,
        )


def _settings(folder: Path, ports: dict[str, int], users: Mapping[str, str]) -> dict[str, object]:
    advertised = {name: "localhost" if name == "SASL_SSL" else LOOPBACK for name in ports}
    passwords = " ".join(f'user_{name}="{password}"' for name, password in users.items())
    logins = dict.fromkeys(_SCRAM, _LOGIN.format("scram.Scram", ""))
    logins["PLAIN"] = _LOGIN.format("plain.Plain", passwords)
    return {
        "process.roles": "broker,controller",
        "node.id": 1,
        "log.dirs": folder / "data",
        "listeners": ",".join(f"{name}://{LOOPBACK}:{port}" for name, port in ports.items()),
        "advertised.listeners": ",".join(f"{n}://{advertised[n]}:{p}" for n, p in ports.items()),
        "listener.security.protocol.map": ",".join(
            f"{name}:{name.replace('RAFT', 'PLAINTEXT')}" for name in ports
        ),
        "controller.listener.names": "RAFT",
        "controller.quorum.voters": f"1@{LOOPBACK}:{ports['RAFT']}",
        "num.network.threads": 1,
        "log.cleaner.dedupe.buffer.size": 2**21,  # by default it takes 128 MiB of the heap
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "server.pem",
        "sasl.enabled.mechanisms": ",".join(logins),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "allow.everyone.if.no.acl.found": "true",
        "super.users": "User:ANONYMOUS",
    } | {
        f"listener.name.{listener}.{mechanism.lower()}.sasl.jaas.config": login
        for listener in ("sasl_plaintext", "sasl_ssl")
        for mechanism, login in logins.items()
    }


async def _fetch_jars() -> Path:
    folder = programs.cache_folder() / f"kafka-{_VERSION}"
    complete = folder / "complete"
    if not shutil.which("java") or not (complete.exists() or shutil.which("mvn")):
        message = "Kafka needs Java 17 and Maven: apt-get install default-jre-headless maven"
        raise Problem("ProgramMissing", message)
    async with exclusive(folder, wait=True):
        if not complete.exists():
            print(f"Fetching Kafka {_VERSION} with Maven into {folder}", file=sys.stderr)
            (folder / "pom.xml").write_text(_POM)
            maven = ["mvn", "-B", _COPY_JARS, "-DoutputDirectory=jars"]
            await _run(maven, folder / "maven.log", "FetchFailed")
            complete.touch()
    return folder / "jars"


async def _run(command: list[str], log: Path, reason: str) -> None:
    async with spawn(command, log) as process:
        if await asyncio.to_thread(process.popen.wait):
            raise Problem(reason, f"{command[0]} failed, and {log} says why")
