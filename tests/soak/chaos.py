"""What goes wrong on purpose."""

import itertools
import random
import time
from collections import Counter

GITHUB_TIMEOUT = 4


class Chaos:
    def __init__(self, app, seed):
        self._app, self._random = app, random.Random(seed)
        self.counts = Counter()

    def fail_sometimes(self, request):
        github, luck = self._app.github, self._random.random()
        is_write = request.method != "GET" and ("/repos/" in request.path or "receive-pack" in request.path)
        if luck < 0.03:
            return self._counted("5xx", (503, b"<html>Unavailable</html>"))
        if luck < 0.04 and request.path.startswith("/api"):
            return self._counted(
                "rate limit", (403, {"message": "secondary rate limit"}, {"Retry-After": "2"})
            )
        if luck < 0.05 and request.path.startswith("/api"):
            spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + 2)}
            return self._counted("rate limit", (429, {"message": "API rate limit exceeded"}, spent))
        if luck < 0.15 and is_write:
            github.route(request)
            if luck < 0.10:
                return self._counted("5xx after a write", (502, {"message": "Bad Gateway"}))
            github.closing.wait(GITHUB_TIMEOUT + 1)
            return self._counted("timeout after a write", (504, {"message": "Too late"}))
        return None

    def kill_until(self, calm, interval):
        app = self._app
        victims = [*app.processes, *(["database"] if app.postgresql else [])]
        self._random.shuffle(victims)
        for victim in itertools.cycle(victims):
            if calm.wait(interval * self._random.uniform(0.5, 1.5)):
                return
            self.counts[f"{victim.partition('-')[0]} killed"] += 1
            app.postgresql.crash() if victim == "database" else app.kill(victim)
            time.sleep(self._random.uniform(0.5, 3))
            app.postgresql.start() if victim == "database" else app.start(victim)

    def _counted(self, fault, answer):
        self.counts[fault] += 1
        return answer
