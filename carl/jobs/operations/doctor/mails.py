"""Checks of what mails say."""

from carl.compose.message import Composer
from carl.core.records import Item, Mail, Product
from carl.core.sections import Section
from carl.jobs.operations.doctor.health import Health, Status
from carl.jobs.workspace import Workspace


def check_templates(workspace: Workspace) -> Status:
    items = tuple(Item(slot, section, "sample", "sample") for slot, section in enumerate(Section))
    product = Product("sample", "Sample", "https://shop.example/sample", None, None, 1.0, True)
    mail = Mail("0" * 24, "sample", "customer@example.com", "Sample", None, items)
    Composer(workspace.settings, workspace.home).compose(mail, {"sample": product}, workspace.now())
    return Health.OK, "A sample mail renders."
