"""Seeded experiments whose true effect is known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from carl.core.records import Arm
from carl.report.lift import MEASURES, Conclusion, lift
from carl.report.participants import EARLIER, SHARES


@dataclass(frozen=True)
class Trial:
    addresses: int
    holdouts: tuple[float, ...]  # The share in force in each phase. Every address takes part in all.
    chances: tuple[float, ...]  # Of an order in each phase, on average.
    loyalty: float = 4  # The lower, the more addresses differ in their chance.
    spread: float = 0.7  # Of the logarithm of an address's order value.


TRIALS = {
    "One season, 10% held out": Trial(3000, (0.1,), (0.3,)),
    "A small shop": Trial(500, (0.1,), (0.3,)),
    "Rare orders, a few of them huge": Trial(3000, (0.1,), (0.05,), spread=1.5),
    "Six phases": Trial(600, (0.2,) * 6, (0.3,) * 6, loyalty=0.7),
    "The holdout shrinks in the high season": Trial(1500, (0.4, 0.05), (0.1, 0.5)),
}


def simulate(trial, effect, seed):
    """The participants, with what each would have ordered without a mail. A mail wins over `effect` times as many
    addresses as would have ordered anyway."""
    rng, count = np.random.default_rng(seed), trial.addresses
    place, value = rng.random(count), rng.lognormal(4, trial.spread, count)
    keenness = rng.gamma(trial.loyalty, 1 / trial.loyalty, count)
    last_year = rng.poisson(keenness * sum(trial.chances))
    earlier = {"person": np.arange(count), "year_orders": last_year, "year_revenue": last_year * value}
    seasons = []
    for season, (holdout, chance) in enumerate(zip(trial.holdouts, trial.chances, strict=True)):
        mailed, luck = place >= holdout, rng.random(count)
        anyway, orders = luck < chance * keenness, luck < chance * keenness * (1 + effect * mailed)
        facts = {"holdout_share": holdout, "phase": season, "arm": np.where(mailed, Arm.CARL, Arm.HOLDOUT)}
        figures = {"orders": orders * 1, "revenue": orders * value, "orders_anyway": anyway * 1}
        seasons.append(pd.DataFrame(earlier | facts | figures | {"revenue_anyway": anyway * value}))
    return completed(pd.concat(seasons, ignore_index=True))


def completed(participants):
    """With the columns that a test leaves out: one closed period, and no earlier orders."""
    day = pd.Timestamp("2026-03-01")
    usual = {"person": participants.index, "phase": 0, "planned_on": day, "closed": True}
    usual |= {"opens": day, "closes": day + pd.Timedelta(days=28)} | dict.fromkeys([*SHARES, *EARLIER], 0.0)
    return participants.assign(**{name: value for name, value in usual.items() if name not in participants})


def outcomes(trial, effect, runs, measures=MEASURES):
    """For each run and measure: whether a change was claimed, and whether the interval, if any, held the true effect
    on what lies below the cap."""
    rows = []
    for seed in range(runs):
        participants = simulate(trial, effect, seed)
        for measure in measures:
            found = lift(participants, Arm.CARL, Arm.HOLDOUT, measure)
            truth = np.subtract(*participants[[measure, f"{measure}_anyway"]].clip(upper=found.cap).sum())
            covered = np.nan if found.extra is None else float(found.low <= truth <= found.high)
            claimed = found.verdict in (Conclusion.MORE, Conclusion.LESS)
            rows.append({"run": seed, "measure": measure, "claimed": claimed, "covered": covered})
    return pd.DataFrame(rows)
