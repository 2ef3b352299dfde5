"""Failures that are told to the user in one line, never as a traceback."""


class CupperError(Exception):
    """The work failed, for the reason in the message."""


class InputError(CupperError):
    """What the user passed in is wrong, and running again will not help."""


class ModelError(CupperError):
    """The model cannot be reached or has stopped answering."""


class PromptRefused(ModelError):
    """The model refused one request, such as an overlong prompt. Others may still work."""


class SandboxError(CupperError):
    """The sandbox did not start, so nothing was run."""


class OutOfTime(CupperError):
    """The deadline passed or the work was cancelled."""
