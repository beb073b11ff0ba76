"""diarist serve and diarist worker"""

from typing import Annotated

import typer

from diarist.options import SegmenterChoice, VoicesChoice


def serve(
    host: Annotated[str | None, typer.Option(help="Default 127.0.0.1.")] = None,
    port: Annotated[int | None, typer.Option(help="Default 8000.")] = None,
    workers: Annotated[
        int | None, typer.Option(help="Processes. Default 1; give one a core for many streams.")
    ] = None,
    segmenter: Annotated[
        SegmenterChoice | None, typer.Option(help="For streams that do not choose.")
    ] = None,
    voices: Annotated[
        VoicesChoice | None, typer.Option(help="For streams that do not choose.")
    ] = None,
    latency: Annotated[float | None, typer.Option(help="For streams that do not choose.")] = None,
) -> None:
    """Start the service. Each option is also a variable, such as DIARIST_PORT."""
    given = dict(locals())
    from diarist_service import server

    server.serve(given)


def worker(
    job_workers: Annotated[int | None, typer.Option(help="Jobs at once. Default 1.")] = None,
) -> None:
    """Do the jobs of a service that runs on several machines."""
    given = dict(locals())
    from diarist_service import server

    server.work(given)
