# One image serves as the bot (`sayso serve`) and as the sandbox (`sayso sandbox`).
FROM python:3.11-slim-bookworm AS build
COPY . /source
RUN python -m venv /opt/sayso && /opt/sayso/bin/pip install --no-cache-dir -c /source/constraints.txt /source

FROM python:3.11-slim-bookworm
# tini reaps the processes that Chromium leaves behind.
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        bubblewrap ca-certificates chromium fonts-dejavu-core fonts-noto-cjk tesseract-ocr tesseract-ocr-kor tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 sayso \
    && install -d -o sayso -g sayso -m 700 /data /app
COPY --from=build /opt/sayso /opt/sayso
ENV PATH=/opt/sayso/bin:$PATH SAYSO_HOME=/data
USER 10001
WORKDIR /app
VOLUME /data
EXPOSE 3978 3979
# http.client, because it ignores the proxy variables.
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s CMD ["python", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ.get('SAYSO_PORT') or 3978), timeout=8); c.request('GET', '/readyz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["tini", "--", "sayso"]
CMD ["serve"]
