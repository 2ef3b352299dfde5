ARG BASE=debian:trixie-slim
FROM ${BASE}

# What reviewed projects are built and tested with. Add golang-go, cargo, maven or postgresql as yours need.
ARG TOOLCHAINS="build-essential python3-dev nodejs npm"
# The base's release fixes the versions, and a pin would shut out its security updates.
# hadolint ignore=DL3008,SC2086
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        bubblewrap ca-certificates git python3 python3-venv tini ${TOOLCHAINS} \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /data cupper

# "postgres,local" adds torch, for a model in the worker's own process.
ARG EXTRAS=postgres
COPY pyproject.toml README.md LICENSE /src/
COPY bot /src/bot
COPY review /src/review
COPY training /src/training
# Only the command goes on PATH, so that a project's tests get the system's Python and not Cupper's.
RUN python3 -m venv /opt/cupper \
    && /opt/cupper/bin/pip install --no-cache-dir "/src[${EXTRAS}]" \
    && ln -s /opt/cupper/bin/cupper /usr/local/bin/cupper \
    && rm -rf /src

USER 10001
WORKDIR /data
ENV HOME=/data CUPPER_HOME=/data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --start-period=30s \
    CMD ["python3", "-I", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8080/healthz')"]
ENTRYPOINT ["tini", "--", "cupper"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8080"]
