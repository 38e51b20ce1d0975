"""What a check gives."""

from enum import StrEnum


class Health(StrEnum):
    OK = "ok"
    ADVICE = "advice"
    PROBLEM = "problem"


Status = tuple[Health, str]
