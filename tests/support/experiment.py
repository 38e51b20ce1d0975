"""Seeded experiments whose true effect is known. `python -m tests.support.experiment` prints the manual's table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from carl.core.records import Arm
from carl.report.lift import Conclusion, lift

MEASURES = ("orders", "revenue")


@dataclass(frozen=True)
class Trial:
    addresses: int
    holdouts: tuple[float, ...]  # The share in force in each season. Every address falls due once a season.
    chances: tuple[float, ...]  # Of an order in each season, on average.
    loyalty: float = 4  # The lower, the more addresses differ in their chance.
    spread: float = 0.7  # Of the logarithm of an address's order value.


TRIALS = {
    "One season, 10% held out": Trial(3000, (0.1,), (0.3,)),
    "A small shop": Trial(500, (0.1,), (0.3,)),
    "Rare orders, a few of them huge": Trial(3000, (0.1,), (0.05,), spread=1.5),
    "Six mails an address": Trial(600, (0.2,) * 6, (0.3,) * 6, loyalty=0.7),
    "The holdout shrinks in the high season": Trial(1500, (0.4, 0.05), (0.1, 0.5)),
}


def simulate(trial, effect, seed):
    """The assignments, and the orders and revenue that Carl's mails truly added. A mail wins over `effect` times as
    many addresses as would have ordered anyway."""
    rng, count = np.random.default_rng(seed), trial.addresses
    place, value = rng.random(count), rng.lognormal(4, trial.spread, count)
    keenness = rng.gamma(trial.loyalty, 1 / trial.loyalty, count)
    seasons = []
    for season, (holdout, chance) in enumerate(zip(trial.holdouts, trial.chances, strict=True)):
        mailed, luck = place >= holdout, rng.random(count)
        anyway, orders = luck < chance * keenness, luck < chance * keenness * (1 + effect * mailed)
        facts = {"holdout_share": holdout, "planned_on": season, "mailed": mailed, "value": value}
        seasons.append(
            pd.DataFrame(facts | {"person": np.arange(count), "orders": orders * 1, "won": orders & ~anyway})
        )
    mails = pd.concat(seasons, ignore_index=True).assign(newsletter_share=0.0, closed=True)
    mails["arm"] = pd.Categorical.from_codes(mails["mailed"] * 1, [Arm.HOLDOUT, Arm.CARL])
    mails["revenue"] = mails["orders"] * mails["value"]
    return mails, mails.loc[mails["won"], list(MEASURES)].sum()


def outcomes(trial, effect, runs, measures=MEASURES):
    """For each run and measure: whether a lift was claimed, and whether the interval, if any, held the truth."""
    rows = []
    for seed in range(runs):
        mails, truth = simulate(trial, effect, seed)
        for measure in measures:
            found = lift(mails, Arm.CARL, Arm.HOLDOUT, measure)
            covered = np.nan if found.extra is None else float(found.low <= truth[measure] <= found.high)
            rows.append(
                {"run": seed, "measure": measure, "claimed": found.verdict == Conclusion.MORE, "covered": covered}
            )
    return pd.DataFrame(rows)


if __name__ == "__main__":
    for name, trial in TRIALS.items():
        claimed = outcomes(trial, 0, 1000).groupby("run")["claimed"].any().mean()
        covered = outcomes(trial, 0.2, 1000).groupby("measure")["covered"].mean()
        print(f"| {name} | {claimed:.1%} | {covered['orders']:.1%} | {covered['revenue']:.1%} |", flush=True)
