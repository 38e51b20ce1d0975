"""One customer, up close: why this day and these products, or no mail."""

from datetime import date

from carl.core.errors import CarlError
from carl.core.reasons import Reason
from carl.core.records import Arm
from carl.jobs.campaign.plan import Planner
from carl.jobs.workspace import Workspace
from carl.plan.wording import phrase
from carl.store import history, mails


def explain(workspace: Workspace, customer_id: str, as_of: date | None = None) -> dict[str, list[str]]:
    """Sentences by topic."""
    planner = Planner(workspace, as_of or workspace.today())
    with workspace.reading() as db:
        past = [_past_mail(mail) for mail in mails.status(db, customer_id=customer_id)]
    return {
        "Decision": _decision(planner, customer_id),
        "Timing": planner.forecaster.explain(customer_id),
        "New products": planner.content.recommender.explain(customer_id),
        "Reminders": planner.content.reminder.explain(customer_id),
        "Mails": past or ["None so far."],
    }


def _decision(planner: Planner, customer_id: str) -> list[str]:
    decided = planner.decisions(planner.facts([customer_id])).set_index("customer_id")
    if customer_id not in decided.index:
        with planner.workspace.reading() as db:
            if customer_id not in history.customer_ids(db, planner.day):
                raise CarlError(f"There is no customer {customer_id!r}.")
        return [f"No mail on {planner.day}: {phrase(Reason.NOT_A_CUSTOMER)}."]
    customer = decided.to_dict("index")[customer_id]
    if (reason := customer["reason"]) != Reason.DUE:
        when = f"; it falls due on {customer['send_on']:%Y-%m-%d}" if reason == Reason.NOT_DUE else ""
        return [f"No mail on {planner.day}: {phrase(reason, planner.workspace.settings.timing)}{when}."]
    titles = planner.content.catalogue.products["title"]
    opening = (
        f"A {'newsletter' if customer['arm'] == Arm.NEWSLETTER else 'mail'} is due on {planner.day}, and it shows:"
    )
    return [opening, *(f"{item.section}: {titles[item.product_id]} ({item.product_id})" for item in customer["items"])]


def _past_mail(mail: dict[str, object]) -> str:
    return f"{mail['planned_on']}: {mail['state']}" + (f" ({mail['reason']})" if mail["reason"] else "")
