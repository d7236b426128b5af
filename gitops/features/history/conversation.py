"""What is asked of one cell about one tenant, and what its answer does to the tenant's record.

Nothing here has to outlast the controller. A new leader begins with no cursor, and is told everything again.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import islice

from gitops.features.history import backstop, builds, losses, retries
from gitops.features.history.answers import ABSENT, HOME, Answer, TenantNews
from gitops.features.history.record import Copy, Record
from gitops.model.durations import parse_duration
from gitops.model.team import Pipelines
from gitops.objects import Json

_MOST_READS, _MOST_SCHEDULES = 50, 50
_MOST_KEPT = 100


@dataclass(frozen=True)
class Situation:
    cell: str
    cell_uid: str
    active: Sequence[str]
    """The tenant's active cells, with its home first."""
    pipelines: Pipelines | None
    """None while the Team is invalid. Then its builds are recorded, and none is started."""
    asked: frozenset[str] = frozenset()
    """The retries that people have asked for."""

    @property
    def keep(self) -> int:
        return self.pipelines.rehydrate_builds if self.pipelines else _MOST_KEPT

    @property
    def grace(self) -> int:
        return int(1000 * ((self.pipelines and parse_duration(self.pipelines.cron_grace)) or 0))

    @property
    def retries(self) -> bool:
        return bool(self.pipelines and self.pipelines.interrupted_retry == "automatic")


class Conversation:
    def __init__(self) -> None:
        self._epoch, self._cursor, self._volume, self._now, self._release = "", 0, "", 0, 0
        self._is_home = self._is_active = False
        self._numbers: dict[str, int] = {}
        """What the cell has, by its own word or because it was told."""
        self._floors: dict[str, int] = {}
        self._first: int | None = None
        self._unread: dict[tuple[str, int], None] = {}
        self._looked: dict[tuple[str, str], tuple[int, int]] = {}
        """By job and schedule: up to when that has been looked at, and its next minute."""
        self._quiet: tuple[object, ...] = ()
        self._settled: tuple[object, ...] = ()

    @property
    def is_eager(self) -> bool:
        """Whether builds wait for the next question."""
        return bool(self._release)

    def question(self, record: Record, stored: Record, situation: Situation) -> Json:
        """What must happen once is taken from `stored`, so it is never sent before it has been written."""
        asked: Json = {"epoch": self._epoch, "cursor": self._cursor}
        basis = record, stored, situation, self._now // 60_000, self._release, self._cursor, self._epoch
        if basis == self._quiet:
            return asked
        self._floors = {
            name: job.next
            for name, job in record.jobs.items()
            if self._is_active and job.next > self._numbers.get(name, 1)
        }
        copy = stored.copies.get(situation.cell)
        orders = [each for each in stored.orders if each.volume == self._volume and each in record.orders]
        more = {
            "floors": self._floors,
            "first": record.first if self._is_active and self._first and self._first < record.first else 0,
            "release": self._release if copy and copy.open and copy.volume == self._volume else 0,
            "orders": [asdict(each) for each in orders],
            "read": [{"job": job, "number": number} for job, number in islice(self._unread, _MOST_READS)],
            "schedules": self._schedules(record, situation),
        }
        more = {key: value for key, value in more.items() if value}
        self._quiet = () if more else basis
        return asked | more | {"grace": situation.grace}

    def _schedules(self, record: Record, situation: Situation) -> list[Json]:
        if not self._backstops(record, situation):
            return []
        found = (
            {"job": name, "spec": job.schedule.spec, "after": max(job.schedule.through, until)}
            for name, job in record.jobs.items()
            if job.schedule
            for until, next_minute in [self._looked.get((name, job.schedule.spec), (0, 0))]
            if next_minute <= self._now - situation.grace
        )
        return list(islice(found, min(_MOST_SCHEDULES, max(0, retries.MOST_ORDERS - len(record.orders)))))

    def _backstops(self, record: Record, situation: Situation) -> bool:
        """Only once a former home has said which of its timers have fired."""
        is_alone = not any(copy.home for cell, copy in record.copies.items() if cell != situation.cell)
        return bool(self._is_home and is_alone and situation.pipelines and situation.pipelines.cron_backstop)

    def take(self, record: Record, answer: Answer, news: TenantNews | None, situation: Situation) -> Record:
        """`news` is None if the cell has said nothing of this Team."""
        cell, self._now, self._volume = situation.cell, answer.now, answer.volume
        if (copy := record.copies.get(cell)) and copy.volume != answer.volume:
            record, copy = losses.after_loss(record, cell, answer.now, retries=situation.retries), None
        # A full answer leaves tenants out, so that begins no silence. It ends none either.
        if (news and news.error) or (not news and copy and copy.silent):
            is_active = cell in situation.active
            return losses.after_silence(record, cell, answer.now, is_active=is_active) if copy else record
        if copy and copy.silent:
            record = record.with_copy(cell, replace(copy, silent=None))
        if not news or news.role == ABSENT or news.uid != record.uid:
            # A restored Team has a new UID, which its cell learns a moment later.
            has_left = news and copy and news.role == ABSENT and cell not in situation.active
            return losses.after_leaving(record, cell, answer.now) if has_left else record
        if (record, news, situation, answer.now // 60_000) == self._settled:
            return record
        taken = self._take(record, answer, news, situation)
        is_idle = taken is record and not (self._floors or news.jobs or news.builds or news.read or news.due)
        self._settled = (record, news, situation, answer.now // 60_000) if is_idle else ()
        return taken

    def _take(self, record: Record, answer: Answer, news: TenantNews, situation: Situation) -> Record:
        self._is_active = news.role in (HOME, "active")
        self._is_home = news.role == HOME and list(situation.active[:1]) == [situation.cell]
        record = builds.with_numbers(record, news.jobs).but(first=max(record.first, news.first or 1))
        record = builds.with_builds(record, [*news.read, *news.builds], answer.volume)
        record = backstop.with_schedules(record, news.jobs, answer.now, is_home=news.role == HOME)
        record = self._with_copy(record, answer, news, situation)
        self._advance(record, news, situation)
        expired = {each.id: False for each in record.orders if answer.now - each.time > retries.ORDER_LIFE}
        outcomes = expired | {key: outcome == "done" for key, outcome in news.outcomes.items()}
        record = retries.without_orders(record, outcomes)
        if pipelines := situation.pipelines:
            if pipelines.cron_backstop and not record.backstop:
                record = backstop.excused(record, answer.now)
            record = record.but(backstop=pipelines.cron_backstop)
            if self._backstops(record, situation):
                fires = pipelines.cron_catch_up == "one"
                record = backstop.with_misses(record, news.due, answer.volume, answer.now, fires=fires)
                self._looked |= {(due.job, due.spec): (due.until, due.next) for due in news.due}
            if self._is_home:
                record = retries.with_retries(record, situation.asked, answer.volume, answer.now)
        return builds.trimmed(record, situation.keep)

    def _with_copy(self, record: Record, answer: Answer, news: TenantNews, situation: Situation) -> Record:
        """A cell is given its numbers once every cell that the tenant has left has stopped using any."""
        cell, active = situation.cell, situation.active
        may_begin = cell in active and not any(
            copy.open for key, copy in record.copies.items() if key not in active
        )
        self._release = news.waiting if may_begin else 0
        before = record.copies.get(cell)
        if self._is_active:
            is_open = may_begin or not news.waiting
        else:
            is_open = bool(before and before.open and not news.stopped)
        url = answer.url if (answer.url or "").startswith(("http://", "https://")) else None
        copy = Copy(situation.cell_uid, answer.volume, url, is_open, news.role == HOME, news.late)
        return record.with_copy(cell, copy)

    def _advance(self, record: Record, news: TenantNews, situation: Situation) -> None:
        if news.fresh:
            self._numbers, self._looked = {}, {}
            self._unread = {
                (name, each.number): None for name, each in builds.running_in(record, self._volume)
            }
            depth = builds.depth_of(record, situation.keep)
            for each in news.jobs:
                if job := record.jobs.get(each.name):
                    self._unread |= {
                        (each.name, number): None for number in builds.to_read(job, each.next, depth)
                    }
        else:
            self._numbers |= self._floors
        self._epoch, self._cursor, self._floors = news.epoch, news.cursor, {}
        self._first = news.first
        self._numbers |= {each.name: each.next for each in news.jobs}
        for build in (*news.read, *news.builds):
            self._unread.pop((build.job, build.number), None)
        if len(self._numbers) > 2 * builds.MOST_JOBS:
            self._numbers = {name: number for name, number in self._numbers.items() if name in record.jobs}
        if len(self._looked) > 2 * builds.MOST_JOBS:
            self._looked = {}
