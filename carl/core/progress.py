"""Say what a long job is doing. A terminal shows the latest step beside a spinner; logs get it at DEBUG."""

import logging

log = logging.getLogger(__name__)


def step(doing: str) -> None:
    log.debug(doing)
