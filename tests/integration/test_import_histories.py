"""Under any order of old, new, repeated and broken imports, nobody whose latest word is no gets a mail."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from carl.core.errors import CarlError
from carl.jobs.feedback.suppression import add_address
from carl.jobs.ingest.importing import import_file
from carl.jobs.ingest.sync import sync
from carl.store.tables import metadata
from tests.support.imports import mailable, stored
from tests.support.shop import configured

PEOPLE = "abcdef"
IMPORTED = ("customers", "withdrawals", "former_addresses", "suppressions", "sources", "paths", "refreshes")
any_export = st.integers(0, 99)


@dataclass(frozen=True)
class Word:
    yes: bool
    at: datetime
    address: str


@dataclass(frozen=True)
class Export:
    at: datetime
    words: dict
    dated: bool

    def text(self):
        rows = (
            f"{one},{word.yes},{word.at.isoformat() if self.dated else ''},{word.address}\n"
            for one, word in self.words.items()
        )
        return "customer_id,consent,consent_at,email\n" + "".join(rows)


class History(RuleBasedStateMachine):
    """People change their minds and addresses, the shop writes exports, and these reach Carl in any order and state."""

    def __init__(self, workspace, folder):
        super().__init__()
        with workspace.writing() as db:
            for name in IMPORTED:
                db.execute(metadata.tables[name].delete())
        self.now, self.folder = datetime(2026, 1, 1, tzinfo=UTC), folder
        (folder / "drop").mkdir()
        self.shop = replace(workspace, now=lambda: self.now)
        self.syncing = configured(self.shop, sync={"folder": str(folder / "drop")})
        self.words = {one: Word(one < "e", self.now, f"{one}@example.com") for one in PEOPLE}
        self.exports, self.read, self.paths, self.unsubscribed = [], [], [], set()
        self.change(set(), set(), dated=False)

    def tick(self):
        self.now += timedelta(days=2)

    @rule(
        turning=st.sets(st.sampled_from(PEOPLE)),
        moving=st.sets(st.sampled_from(PEOPLE), max_size=2),
        dated=st.booleans(),
    )
    def change(self, turning, moving, dated):
        self.tick()
        for one in turning:
            self.words[one] = replace(self.words[one], yes=not self.words[one].yes, at=self.now)
        for one in moving:
            self.words[one] = replace(self.words[one], address=f"{one}.{len(self.exports)}@example.com")
        self.tick()
        self.exports.append(Export(self.now, dict(self.words), dated))

    @rule(which=any_export, by_hand=st.booleans(), fault=st.sampled_from([None, None, "row", "cut"]))
    def deliver(self, which, by_hand, fault):
        """An export arrives with its own time. One that is broken is mended afterwards."""
        export = self.exports[-1 - which % len(self.exports)]
        path = self.folder / ("" if by_hand else "drop") / f"customers-{len(self.paths)}.csv"
        self.paths.append(path)
        if fault:
            broken = export.text() + "x,perhaps,,\n" if fault == "row" else export.text().rpartition(",")[0]
            self.hand_over(path, broken, export.at, refused=True)
        self.hand_over(path, export.text(), self.now if fault else export.at)
        self.read.append(export)

    @precondition(lambda self: self.paths)
    @rule(which=any_export, copy=st.booleans())
    def repeat(self, which, copy):
        """A file that Carl has read is touched or copied, which gives it the time of day."""
        self.tick()
        path = self.paths[which % len(self.paths)]
        export = self.read[which % len(self.paths)]
        self.hand_over(path.with_stem(f"{path.stem}-copy") if copy else path, export.text(), self.now)

    @precondition(lambda self: self.read)
    @rule(one=st.sampled_from(PEOPLE))
    def unsubscribe(self, one):
        add_address(self.shop, dict(stored(self.shop, "customers", "customer_id", "address"))[one])
        self.unsubscribed.add(one)

    def hand_over(self, path, text, written, refused=False):
        path.write_text(text)
        os.utime(path, (written.timestamp(),) * 2)
        with suppress(CarlError if refused else ()):
            sync(self.syncing) if path.parent.name == "drop" else import_file(self.shop, "customers", path)
            assert not refused
        self.tick()

    @invariant()
    def only_a_latest_yes_is_mailed_and_an_unbroken_yes_is(self):
        latest = max(self.read, key=lambda export: export.at).words if self.read else {}
        willing = {one for one, word in latest.items() if word.yes} - self.unsubscribed
        steady = {one for one in willing if all(export.words[one].yes for export in self.read)}
        mailed = set(mailable(self.shop))
        assert {address[0] for address in mailed} <= willing
        assert steady <= {address[0] for address in mailed}


def test_nobody_whose_latest_word_is_no_gets_a_mail(workspace, tmp_path_factory):
    # HISTORIES=500 in the environment makes this a longer search.
    effort = settings(max_examples=int(os.environ.get("HISTORIES", "4")), stateful_step_count=12)
    run_state_machine_as_test(lambda: History(workspace, tmp_path_factory.mktemp("history")), settings=effort)
