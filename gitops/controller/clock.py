import asyncio
from datetime import UTC, datetime, timedelta


class Clock:
    """The wall clock. It is an object so that the time limits on agent pods can be tested."""

    def now(self) -> datetime:
        return datetime.now(UTC)

    async def sleep(self, duration: timedelta) -> None:
        await asyncio.sleep(duration.total_seconds())
