FROM python:3.11-slim-bookworm

# kallisto quantifies FASTQ files, and StringTie assembles isoforms.
# Chromium draws the SVG and PNG figures that are asked for over REST.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends kallisto stringtie chromium fonts-liberation \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /src
COPY requirements.txt pyproject.toml README.md LICENSE ./
COPY app app
COPY backend backend
COPY dtu_engine dtu_engine
COPY static static
RUN pip install --no-cache-dir --constraint requirements.txt .

RUN useradd --uid 1000 --create-home dtu \
    && install --directory --owner dtu --group dtu --mode 700 /data /backups /var/cache/dtu
USER dtu
WORKDIR /data
VOLUME /data

ENV DTU_DATA_DIR=/data \
    DTU_HOST=0.0.0.0 \
    DTU_LOG_FORMAT=json \
    NUMBA_CACHE_DIR=/var/cache/dtu
# For the processor that builds the image. On another kind, a container's first jobs compile again.
RUN dtu compile
EXPOSE 8050
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ.get('DTU_PORT', 8050))); c.request('GET', '/api/health'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["dtu", "serve"]
