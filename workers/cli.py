"""The `kubetempo` command. Each command imports what it needs, so that `--help` is quick."""

import sys
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from workers.options import LogFormat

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
    log_level: Annotated[
        str, Option(envvar=["KUBETEMPO_LOG", "SINKER_LOG"], help="A level, or LOGGER=LEVEL pairs.")
    ] = "kubetempo=info,warn",
    log_format: Annotated[
        LogFormat, Option(case_sensitive=False, help="How to write the log.")
    ] = LogFormat.PLAIN,
    kubeconfig: Annotated[
        Path | None, _cluster_option("By default $KUBECONFIG, the pod's account or ~/.kube/config.")
    ] = None,
    context: Annotated[str | None, _cluster_option("The kubeconfig's context to use.")] = None,
    cluster: Annotated[str | None, _cluster_option("The kubeconfig's cluster to use.")] = None,
    user: Annotated[str | None, _cluster_option("The kubeconfig's user to use.")] = None,
    as_user: Annotated[str | None, _cluster_option("A user to impersonate.", "--as")] = None,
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
    import structlog

    from kubetempo.config import find_config, load_config
    from kubetempo.kube.home import HomeOptions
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
        data_dir=data_dir,
        lease_namespace=lease_namespace,
        json_log=log_format is LogFormat.JSON,
        watches=command.info_name != "worker",
        works=command.info_name != "watcher",
    )
    run_until_stopped(controller.run())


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
