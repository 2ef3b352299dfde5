from tests.bot.feedback.conftest import log, own_log  # noqa: F401
