"""Writes a study's report from its stored tables."""

from pathlib import Path

from kapi_core.files import write_atomically
from kapi_core.pipeline.seal import blank_seal, write_sealed
from kapi_core.pipeline.stored_tables import read_facts, read_tables
from kapi_core.report.page import write_report


def make_report(page: Path, fingerprint: str, log: Path) -> None:
    folder = page.parent
    write_report(read_tables(folder), read_facts(folder), folder)
    figures = {
        f"figures/{path.name}": path.read_bytes() for path in sorted(folder.glob("figures/*.svg"))
    }
    seal = f"<!-- {blank_seal(fingerprint, figures)} -->\n"
    write_sealed(page, page.read_bytes() + seal.encode(), figures)
    write_atomically(log, f"wrote {page.name} and {len(figures)} figures\n")
