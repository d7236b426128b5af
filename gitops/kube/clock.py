import asyncio
from datetime import UTC, datetime

# The event loop's own clock stands still while a machine is suspended, so a long wait is cut into parts.
_LONGEST_SLEEP_SECONDS = 60


class Clock:
    """The wall clock. It is an object so that tests can move it."""

    def now(self) -> datetime:
        return datetime.now(UTC)

    async def sleep_until(self, moment: datetime) -> None:
        while (seconds := (moment - self.now()).total_seconds()) > 0:
            await asyncio.sleep(min(seconds, _LONGEST_SLEEP_SECONDS))
