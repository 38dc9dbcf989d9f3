# See docs/deploy.md.
FROM python:3.11-slim-bookworm AS build
COPY . /source
RUN python -m venv /opt/hermes-web && /opt/hermes-web/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.11-slim-bookworm
RUN apt-get update && apt-get install --yes --no-install-recommends git && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/hermes-web /opt/hermes-web
# Open to every user, because the container runs as whoever owns the home. Each home's folder in it is private.
RUN install -d -m 1777 /var/lib/hermes-web
ENV PATH=/opt/hermes-web/bin:$PATH HERMES_HOME=/opt/data HERMES_WEB_DATA=/var/lib/hermes-web HOME=/tmp
# The user that Hermes's own image runs as.
USER 10000:10000
VOLUME /var/lib/hermes-web
EXPOSE 8722
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8722/healthz', timeout=5)"]
ENTRYPOINT ["hermes-web"]
CMD ["serve", "--host", "0.0.0.0", "--no-open"]
