"""Runs Snakemake in this process, so that ending `kapi run` ends all of it and frees its lock."""

import contextlib
import io
import logging
from pathlib import Path

from snakemake.cli import args_to_api, parse_args

from kapi_core.errors import KapiError


def launch(arguments: list[str], study: Path, is_local: bool) -> bool:
    """Whether the workflow succeeded."""
    try:
        Path(".snakemake").mkdir(exist_ok=True)
    except OSError as error:
        raise KapiError(f"{Path.cwd()}: cannot be written: {error.strerror}") from error
    with contextlib.redirect_stderr(io.StringIO()) as said:  # it announces its profiles
        try:
            parser, options = parse_args([*arguments, "--quiet", "all" if is_local else "rules"])
        except SystemExit as error:
            cause = said.getvalue().strip().splitlines()[-1].partition("error: ")[2][:200]
            raise KapiError(
                f"Snakemake refused the profile (is the cluster extra installed?): {cause}"
            ) from error
    options.config = [f"study={study.absolute()}"]
    if is_local:
        logging.getLogger("snakemake.logging").addFilter(_not_yet_explained)
    return bool(args_to_api(options, parser))


def _not_yet_explained(record: logging.LogRecord) -> bool:
    """A job that fails says why in one line; Snakemake would add a page about its rule."""
    text = record.getMessage()
    return record.levelno < logging.ERROR or not (
        "WorkflowError" in text
        or getattr(record, "event", None) == "job_error"
        or "At least one job" in text
        or "job execution failed" in text
    )
