"""The reasons why a side of a payload pair has no value."""

from enum import Enum, auto


class MissingReason(Enum):
    NOT_STORED = auto()  # NULL, with no known cause
    NOT_RUN = auto()
    FAILED = auto()
    NOT_FINISHED = auto()
    NO_STRUCTURED_OUTPUT = auto()
    WORKFLOW = auto()
    STEP_TYPE = auto()
    HUMAN_TASK = auto()
    STRUCTURE_ONLY = auto()
    ROW_NOT_FOUND = auto()
    SOURCE_STEP_NOT_FOUND = auto()
    UNREADABLE_CONFIGURATION = auto()
    COLUMN_DENIED = auto()


# The node has no payload, so there is no change that could be unknown.
NOT_APPLICABLE_REASONS = frozenset({MissingReason.WORKFLOW, MissingReason.STEP_TYPE})
# A value may have been stored, but cannot be read.
INACCESSIBLE_REASONS = frozenset(
    {
        MissingReason.STRUCTURE_ONLY,
        MissingReason.ROW_NOT_FOUND,
        MissingReason.SOURCE_STEP_NOT_FOUND,
        MissingReason.UNREADABLE_CONFIGURATION,
        MissingReason.COLUMN_DENIED,
    }
)
