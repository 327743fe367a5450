"""The `kubetempo` command. Each command imports what it needs, so that `--help` is quick."""

import sys
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from workers.imports import prepare_for_command, skip_generated_models
from workers.options import CACHED_WORKFLOWS, LogFormat, Output

if TYPE_CHECKING:
    from workers.commands.session import Session

app = typer.Typer(
    help="Copies Kubernetes objects within and between clusters, with a durable workflow for each.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _duration(text: str) -> timedelta:
    from kubetempo.rules.durations import parse_duration

    try:
        return parse_duration(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


def _cluster_option(help_text: str, *names: str, **settings: Any) -> Any:
    return Option(*names, help=help_text, rich_help_panel="Cluster", **settings)


ConfigFile = Annotated[
    Path | None,
    Option(
        help="Configuration file. By default $KUBETEMPO_CONFIG, $UNI_REPLICATOR_CONFIG, "
        "./config.yaml, ./etc/config.yaml or /etc/uni-replicator/config.yaml."
    ),
]
Kubeconfig = Annotated[
    Path | None, _cluster_option("By default $KUBECONFIG, the pod's account or ~/.kube/config.")
]
KubeContext = Annotated[str | None, _cluster_option("The kubeconfig's context to use.")]
AsUser = Annotated[str | None, _cluster_option("A user to impersonate.", "--as")]


@app.command(
    "run", help="Run the watcher and the worker, with an embedded Temporal if none is set."
)
@app.command("watcher", help="Run the watcher alone. A Lease elects the active one.")
@app.command("worker", help="Run a worker alone. Any number can share a Temporal.")
def serve(
    command: typer.Context,
    config: ConfigFile = None,
    temporal_address: Annotated[
        str | None, Option(help="HOST:PORT. By default $TEMPORAL_ADDRESS or Temporal's profile.")
    ] = None,
    admin_addr: Annotated[
        str, Option(help="Where to serve /live, /ready and /metrics.")
    ] = "0.0.0.0:8080",
    data_dir: Annotated[
        Path | None,
        Option(envvar="KUBETEMPO_DATA_DIR", help="Where the embedded Temporal keeps its database."),
    ] = None,
    resync_period: Annotated[
        timedelta,
        Option(
            parser=_duration,
            metavar="DURATION",
            help="How often to check every replica, and syncs that cannot be watched; 0 for never.",
        ),
    ] = "10m",  # type: ignore[assignment]
    workers: Annotated[
        int, Option(min=1, help="How many wide fan-outs a worker runs at once.")
    ] = 2,
    cached_workflows: Annotated[
        int, Option(min=100, help="How many workflows a worker keeps in memory.")
    ] = CACHED_WORKFLOWS,
    log_level: Annotated[
        str, Option(envvar=["KUBETEMPO_LOG", "SINKER_LOG"], help="A level, or LOGGER=LEVEL pairs.")
    ] = "kubetempo=info,warn",
    log_format: Annotated[
        LogFormat, Option(case_sensitive=False, help="How to write the log.")
    ] = LogFormat.PLAIN,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
    cluster: Annotated[str | None, _cluster_option("The kubeconfig's cluster to use.")] = None,
    user: Annotated[str | None, _cluster_option("The kubeconfig's user to use.")] = None,
    as_user: AsUser = None,
    as_group: Annotated[list[str] | None, _cluster_option("A group to impersonate.")] = None,
    timeout: Annotated[
        timedelta,
        _cluster_option(
            "How long to wait for the API server to begin its answer.",
            "--kube-api-response-headers-timeout",
            parser=_duration,
            metavar="DURATION",
        ),
    ] = "9s",  # type: ignore[assignment]
    lease_namespace: Annotated[
        str | None,
        _cluster_option(
            "Where watchers keep their Lease. By default the pod's or the context's namespace."
        ),
    ] = None,
) -> None:
    skip_generated_models()
    import structlog

    from kubetempo import running
    from kubetempo.config import find_config, load_config
    from kubetempo.kube.home import HomeOptions, connect_home
    from kubetempo.problems import Problem
    from workers.controller import Controller
    from workers.lifetime import run_until_stopped
    from workers.logs import configure_logging

    if not timeout:
        raise typer.BadParameter("--kube-api-response-headers-timeout must be more than 0")
    configure_logging(log_level, log_format)
    path = find_config(config)
    settings = load_config(path)
    structlog.get_logger(__name__).info("configuration", file=str(path or "none; using defaults"))
    groups = tuple(as_group or ())
    home = HomeOptions(kubeconfig, context, cluster, user, as_user, groups, timeout.total_seconds())
    controller = Controller(
        config=settings,
        config_file=str(path or "(none)"),
        home_options=home,
        temporal_address=temporal_address,
        admin_address=admin_addr,
        resync_period=resync_period,
        fan_outs=workers,
        cached_workflows=cached_workflows,
        data_dir=data_dir,
        lease_namespace=lease_namespace,
        json_log=log_format is LogFormat.JSON,
        watches=command.info_name != "worker",
        works=command.info_name != "watcher",
    )

    async def run() -> None:
        server = ""
        with suppress(Problem):  # the controller reports it, in its turn
            async with connect_home(home) as client:
                server = (await client.transport.access()).server
        with running.leave(running.Note(temporal_address or "", cluster=server)):
            await controller.run()

    run_until_stopped(run())


def _session(command: typer.Context) -> "Session":
    """From those of the shared options that the command has."""
    prepare_for_command()
    from kubetempo.kube.home import HomeOptions
    from workers.commands.session import Session

    given = command.params.get
    kubeconfig, config = (
        Path(path) if path else None for path in map(given, ("kubeconfig", "config"))
    )
    return Session(
        HomeOptions(kubeconfig, given("context"), as_user=given("as_user")),
        namespace=(given("namespace") or "").strip().lower() or None,
        all_namespaces=bool(given("all_namespaces")),
        output=Output(given("output") or Output.TEXT),
        config_file=config,
        temporal_address=given("temporal_address"),
        ui=given("ui"),
    )


def _offer_ids(command: typer.Context) -> list[str]:
    session = _session(command)
    from workers.commands import completion, status

    return completion.offer(session, status.known_ids)


def _offer_namespaces(command: typer.Context) -> list[str]:
    session = _session(command)
    from workers.commands import completion

    return completion.offer(session, completion.namespaces)


Subject = Annotated[
    list[str] | None,
    Argument(
        metavar="[ID]",
        help="A workflow id, or KIND/NAME as for kubectl. A copy, even a missing one, stands for "
        "what makes it.",
        autocompletion=_offer_ids,
        show_default=False,
    ),
]
Namespace = Annotated[
    str | None,
    Option("--namespace", "-n", help="The namespace to look in.", autocompletion=_offer_namespaces),
]
AllNamespaces = Annotated[
    bool,
    Option("--all-namespaces", "-A", help="Look everywhere, even if the context has a namespace."),
]
Format = Annotated[Output, Option("--output", "-o", case_sensitive=False, help="How to print.")]
TemporalAddress = Annotated[
    str | None,
    Option(
        help="HOST:PORT. By default $TEMPORAL_ADDRESS, Temporal's profile, or the embedded one.",
        rich_help_panel="Temporal",
    ),
]
Ui = Annotated[
    str | None,
    Option(envvar="KUBETEMPO_UI", help="The UI's address, for links.", rich_help_panel="Temporal"),
]
_ASKING = "Look and act"


@app.command(rich_help_panel=_ASKING)
def status(
    command: typer.Context,
    subject: Subject = None,
    namespace: Namespace = None,
    all_namespaces: AllNamespaces = False,
    output: Format = Output.TEXT,
    config: ConfigFile = None,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
    as_user: AsUser = None,
    temporal_address: TemporalAddress = None,
    ui: Ui = None,
) -> None:
    """Show how everything stands, or one thing with its targets, and why a copy is missing.

    Exits with 3 if something fails.
    """
    session = _session(command)
    from workers.commands.status import show_all, show_one

    session.run(show_one(session, subject) if subject else show_all(session))


@app.command(rich_help_panel=_ASKING)
def history(
    command: typer.Context,
    subject: Subject = None,
    since: Annotated[
        timedelta | None,
        Option(
            parser=_duration, metavar="DURATION", help="Only the last 30m, 12h, 2d or the like."
        ),
    ] = None,
    namespace: Namespace = None,
    all_namespaces: AllNamespaces = False,
    output: Format = Output.TEXT,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
    temporal_address: TemporalAddress = None,
    ui: Ui = None,
) -> None:
    """Show what changed or failed, when and why, for one thing or for all."""
    session = _session(command)
    from workers.commands.history import show

    session.run(show(session, subject or [], since))


@app.command(rich_help_panel=_ASKING)
def resync(
    command: typer.Context,
    subject: Subject = None,
    everything: Annotated[bool, Option("--all", help="All that `status` would list.")] = False,
    wait: Annotated[
        bool, Option("--wait", help="Show each outcome; exit with 3 if one fails.")
    ] = False,
    timeout: Annotated[
        timedelta, Option(parser=_duration, metavar="DURATION", help="How long to wait for each.")
    ] = "2m",  # type: ignore[assignment]
    namespace: Namespace = None,
    all_namespaces: AllNamespaces = False,
    output: Format = Output.TEXT,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
    temporal_address: TemporalAddress = None,
) -> None:
    """Have one thing, or all, checked in full and repaired now."""
    if bool(subject) == everything:
        raise typer.BadParameter("give either an ID or --all")
    session = _session(command)
    from workers.commands.resync import resync

    session.run(resync(session, subject or [], timeout.total_seconds() if wait else None))


@app.command(rich_help_panel=_ASKING)
def plan(
    command: typer.Context,
    files: Annotated[
        list[Path] | None,
        Option(
            "--filename",
            "-f",
            metavar="FILE",
            help="Plan as if this were applied: a file, a folder, or - for standard input.",
        ),
    ] = None,
    namespace: Annotated[
        str | None,
        Option(
            "--namespace",
            "-n",
            help="Show only this namespace. With -f, where objects go that name none.",
            autocompletion=_offer_namespaces,
        ),
    ] = None,
    all_namespaces: Annotated[
        bool, Option("--all-namespaces", "-A", help="With -f, also what the files do not affect.")
    ] = False,
    exit_code: Annotated[
        bool, Option("--exit-code", help="Exit with 4 if something would change.")
    ] = False,
    output: Format = Output.TEXT,
    config: ConfigFile = None,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
    as_user: AsUser = None,
) -> None:
    """Show what would be created, changed, deleted or refused. Writes nothing.

    Needs no Temporal. Exits with 3 if something would be refused.
    """
    session = _session(command)
    from workers.commands.plan import show

    session.run(show(session, files or [], exit_code))


@app.command()
def manifests(
    rbac: Annotated[
        bool, Option("--rbac", help="Print the controller's account and rights instead.")
    ] = False,
    config: ConfigFile = None,
    namespace: Annotated[
        str, Option("--namespace", "-n", help="The controller's namespace.")
    ] = "kubetempo",
) -> None:
    """Print the CRDs and the admission policy, or RBAC, for a configuration. Needs no cluster."""
    from kubetempo import manifests
    from kubetempo.config import find_config, load_config

    settings = load_config(find_config(config))
    objects = manifests.rbac(settings, namespace) if rbac else manifests.definitions(settings)
    sys.stdout.write(manifests.to_yaml(objects))


@app.command()
def demo(
    once: Annotated[bool, Option("--once", help="Check the results and exit.")] = False,
) -> None:
    """Show the examples at work on a throwaway local cluster. Leaves your own cluster alone."""
    from workers.demo import run_demo
    from workers.lifetime import run_until_stopped

    run_until_stopped(run_demo(once))


def main() -> None:
    try:
        app()
    except Exception as error:
        from kubetempo.problems import Problem

        if not isinstance(error, Problem):
            raise
        sys.exit(f"kubetempo: {error.message}")
