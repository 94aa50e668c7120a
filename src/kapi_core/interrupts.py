"""What Ctrl-C does."""

import os
import signal
import sys
from contextlib import suppress

INTERRUPTED = 130


def stop_at_once_on_ctrl_c() -> None:
    """Worker threads never see the signal, and there is nothing to tidy: every write is atomic."""

    def stop(*_: object) -> None:
        import psutil

        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
        show_cursor = "\x1b[?25h" if os.isatty(2) else ""
        os.write(
            2, f"{show_cursor}\nStopped. Finished jobs are kept; run it again to go on.\n".encode()
        )
        with suppress(RuntimeError, OSError):
            sys.stdout.flush()
        os._exit(INTERRUPTED)

    signal.signal(signal.SIGINT, stop)


def stop_gently_on_ctrl_c() -> None:
    """On a cluster Snakemake must live to cancel what it submitted."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
