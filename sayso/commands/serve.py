"""`sayso serve` and `sayso sandbox`. Each imports only what it runs, so that the others start quickly."""

import asyncio
import gc
import sys

from sayso.commands.common import ConfigOption


def serve(config: ConfigOption = None) -> None:
    """Run the service."""
    # A start makes little garbage, and looking for it takes a fifth of the time. `serving.serve` ends this.
    gc.disable()
    from sayso.settings import load_settings, read_config

    settings, file = load_settings(), read_config(config)
    from sayso import serving

    asyncio.run(serving.serve(settings, file.config, file=file, print_token=sys.stdout.isatty()))


def sandbox() -> None:
    """Run the browser service alone, on SAYSO_SANDBOX_URL."""
    from sandbox.main import main

    main()
