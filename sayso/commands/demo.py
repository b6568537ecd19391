"""`sayso demo`."""

import asyncio


def demo() -> None:
    """Try Sayso on a sample handbook and intranet. Without OPENAI_API_KEY, a scripted model answers."""
    from sayso.demo.main import run

    asyncio.run(run())
